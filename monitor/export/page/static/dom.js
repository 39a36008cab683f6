// Describes elements, and brings the document in line with a description. Elements that are still wanted stay, and
// with them focus, scroll positions and what is unfolded. Strings only ever become text nodes, never markup.

const NOTHING = "";
const SVG_TAGS = new Set(["svg", "path"]);

/** Beside attributes, `properties` takes `key`, `style`, `value`, `on…` handlers, and `after`, called with the element. */
function h(tag, properties, ...children) {
  return { tag, properties: properties ?? {}, children };
}

function patch(parent, descriptions) {
  const wanted = descriptions
    .flat(Infinity)
    .map((item) => (item?.tag ? item : String(item || (item === 0 ? 0 : NOTHING))));
  const existing = new Map([...parent.childNodes].map((node) => [node.identity, node]));
  const seen = new Map();
  const nodes = wanted.map((item) => {
    const kind = item.tag ? `${item.tag} ${item.properties.key ?? item.properties.class ?? ""}` : "text";
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    const identity = `${seen.get(kind)} ${kind}`;
    const node = existing.get(identity) ?? Object.assign(createNode(item), { identity });
    existing.delete(identity);
    return node;
  });
  existing.forEach((node) => node.remove());
  nodes.forEach((node, place) => {
    if (parent.childNodes[place] !== node) parent.insertBefore(node, parent.childNodes[place] ?? null);
    if (wanted[place].tag) updateElement(node, wanted[place]);
    else if (node.data !== wanted[place]) node.data = wanted[place];
  });
}

function createNode({ tag }) {
  if (!tag) return document.createTextNode(NOTHING);
  return SVG_TAGS.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

function updateElement(element, { properties, children }) {
  const { key, style, value, after, ...attributes } = properties;
  const before = element.described ?? {};
  for (const name of Object.keys({ ...before, ...attributes })) {
    const setting = attributes[name];
    if (setting === before[name]) continue;
    if (name.startsWith("on")) element[name] = setting;
    else if (setting == null || setting === false) element.removeAttribute(name);
    else element.setAttribute(name, setting);
  }
  element.described = attributes;
  for (const [name, setting] of Object.entries(style ?? {})) element.style.setProperty(name, setting);
  patch(element, children);
  if (value !== undefined && element.value !== String(value)) element.value = value;
  after?.(element);
}

function card(title, subtitle, ...content) {
  return h(
    "section",
    { class: "card", key: title },
    h("h3", null, title),
    subtitle && h("p", { class: "subtitle" }, subtitle),
    content,
  );
}

function disclosure(summary, content, open = false) {
  return h("details", { open }, h("summary", null, summary), content);
}

function blank(text) {
  return h("p", { class: "blank" }, text);
}

function notice(tone, title, ...content) {
  return h("div", { class: `notice ${tone}`, key: title }, h("strong", null, title), " ", content);
}

function masthead(...content) {
  const curve = h("svg", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: "M4 12.5Q4 4 12.5 4" }));
  return h(
    "header",
    { class: "masthead" },
    h("span", { class: "brand" }, curve, "aucmon"),
    h("span", { class: "muted" }, content),
  );
}
