// Rendering, by Preact. A view is a function that returns elements; one with a capital is a component and may use hooks.

const { h, render } = preact;
const { useLayoutEffect, useRef, useState } = preactHooks;

/** Draws `view()` now and when the colours change, and returns the function that draws it again. */
function mount(view) {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const redraw = () => render(view(), document.getElementById("root"));
  for (const query of ["(prefers-color-scheme: dark)", "print"]) matchMedia(query).addEventListener("change", redraw);
  redraw();
  return redraw;
}
