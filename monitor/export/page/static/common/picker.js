// A choice among names: buttons for a few, a dropdown for many.

const MOST_BUTTONS = 7;

function picker(label, names, current, choose) {
  if (names.length > MOST_BUTTONS || names.join("").length > 40) {
    const options = names.map((name, place) => h("option", { value: place }, versionName(name)));
    const select = h(
      "select",
      { value: names.indexOf(current), onchange: ({ target }) => choose(names[target.value]) },
      options,
    );
    return h("label", { class: "picker", key: label }, h("span", null, label), select);
  }
  const button = (name) =>
    h(
      "button",
      { key: name, "aria-pressed": String(name === current), onclick: () => choose(name) },
      versionName(name),
    );
  return h(
    "div",
    { class: "picker", key: label, role: "group", "aria-label": label },
    h("span", null, label),
    h("div", null, names.map(button)),
  );
}
