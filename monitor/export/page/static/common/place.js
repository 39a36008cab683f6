// The reader's place: what they have focused, selected or scrolled to stays where it is when the page changes.

function isInView(element) {
  const { top, bottom, height } = element.getBoundingClientRect();
  // What sticks to the top of the window says nothing about how far the page has moved beneath it.
  const isStuck = element.closest(".sticky")?.getBoundingClientRect().top <= 0;
  return height > 0 && bottom > 0 && top < innerHeight && !isStuck;
}

/** Browsers anchor the scroll position only in part, and an element that changes places loses focus and selection. */
function keepingPlace(change) {
  const focused = document.activeElement === document.body ? null : document.activeElement;
  const selection = getSelection();
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = selection;
  const selected = selection.toString();
  const held = [
    !isCollapsed && anchorNode.parentElement,
    focused,
    ...(scrollY > 0 ? document.querySelectorAll(".tiles, .card") : []),
  ]
    .filter((element) => element && isInView(element))
    .map((element) => [element, element.getBoundingClientRect().top]);

  change();

  if (focused?.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  if (!isCollapsed && selection.toString() !== selected && anchorNode.isConnected && focusNode.isConnected) {
    const within = (node, offset) => [node, Math.min(offset, node.length ?? node.childNodes.length)];
    selection.setBaseAndExtent(...within(anchorNode, anchorOffset), ...within(focusNode, focusOffset));
  }
  const [anchor, top] = held.find(([element]) => element.isConnected) ?? [];
  const moved = anchor ? anchor.getBoundingClientRect().top - top : 0;
  if (Math.abs(moved) >= 1) scrollBy(0, moved);
}

/** Brings the chosen segment's or class's row into view. */
function revealPart() {
  const row = document.querySelector('.parts tr[aria-current="true"]');
  row?.closest(".scroller").focus({ preventScroll: true });
  row?.scrollIntoView({ block: "center", inline: "start" });
}
