// Rendering, by Preact. A view is a function that returns elements; one with a capital is a component and may use hooks.

const { h, render } = preact;
const { useLayoutEffect, useRef, useState } = preactHooks;

/** Paper cannot be unfolded, so all that folds is open while this is true. */
let isPrinting = false;

/** Draws `view()` now and when the colours or the paper change, and returns the function that draws it again. */
function mount(view) {
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const redraw = () => keepingPlace(() => render(view(), document.getElementById("root")));
  const relayOut = () => {
    redraw();
    for (const drawn of Object.values(Chart.instances)) drawn.resize();
  };
  for (const query of ["(prefers-color-scheme: dark)", "print"]) matchMedia(query).addEventListener("change", relayOut);
  for (const event of ["beforeprint", "afterprint"]) {
    addEventListener(event, () => {
      isPrinting = event === "beforeprint";
      redraw();
    });
  }
  redraw();
  return redraw;
}
