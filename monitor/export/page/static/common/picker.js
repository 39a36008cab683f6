// A choice among names: buttons for a few, a dropdown for many.

const MOST_BUTTONS = 7;

function picker(label, names, current, choose, spell = (name) => name) {
  if (names.length > MOST_BUTTONS || names.map(spell).join("").length > 40) {
    const options = names.map((name) => h("option", { key: name, value: name }, spell(name)));
    const select = h("select", { value: current, onchange: ({ target }) => choose(target.value) }, options);
    return h("label", { class: "picker", key: label }, h("span", null, label), select);
  }
  const button = (name) =>
    h("button", { key: name, "aria-pressed": name === current, onclick: () => choose(name) }, spell(name));
  return h(
    "div",
    { class: "picker", key: label, role: "group", "aria-label": label },
    h("span", null, label),
    h("div", null, names.map(button)),
  );
}
