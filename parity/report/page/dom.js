'use strict';

const byId = id => document.getElementById(id);
const number = n => n.toLocaleString('en-US');
const counted = (n, noun) => `${number(n)} ${noun}${n === 1 ? '' : 's'}`;

// make builds an element. A child that is a string becomes a text node, never markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

function withAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

// setText leaves an equal text alone, so that it stays selected and is not announced again.
function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

// patch makes a node like a fresh one, and keeps the nodes that both have, and so their focus. It leaves
// alone what is inside an element with data-own. With keepSelection it also leaves selected text as it
// is. It returns whether it has changed everything else.
function patch(node, fresh, keepSelection) {
  const selection = getSelection();
  const range = keepSelection && !selection.isCollapsed && selection.getRangeAt(0);
  const isSelected = n => range && range.intersectsNode(n);
  const keyOf = n => `${n.nodeName} ${n.id || n.dataset?.key || n.classList?.[0] || ''}`;
  let complete = true;

  function update(old, next) {
    if (old.nodeType === Node.TEXT_NODE) {
      if (old.data === next.data) return;
      if (isSelected(old)) complete = false;
      else old.data = next.data;
      return;
    }
    if (old.hasAttribute('data-own')) return;
    for (const name of new Set([...old.getAttributeNames(), ...next.getAttributeNames()])) {
      const value = next.getAttribute(name);
      if (name === 'open' || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    const known = Map.groupBy(old.childNodes, keyOf);
    arrange(old, [...next.childNodes].map(child => {
      const match = known.get(keyOf(child))?.shift();
      if (match) update(match, child);
      return match ?? child;
    }));
  }

  // A node that moves loses its focus and selection, so the others move around it.
  function arrange(parent, wanted) {
    const places = new Map(wanted.map((n, i) => [n, i]));
    const children = [...parent.childNodes];
    const fixed = children.filter(n => isSelected(n) || places.has(n) && n.contains(document.activeElement));
    if (!fixed.every((n, i) => places.get(n) > (places.get(fixed[i - 1]) ?? -1))) {
      complete = false;
      return;
    }
    for (const n of children) if (!places.has(n)) n.remove();
    let cursor = parent.firstChild;
    for (const n of wanted) {
      if (n === cursor || fixed.includes(n)) cursor = n.nextSibling;
      else parent.insertBefore(n, cursor);
    }
  }

  update(node, fresh);
  return complete;
}

function isInView(element) {
  const {top, bottom, height} = element.getBoundingClientRect();
  return height > 0 && bottom > 0 && top < innerHeight;
}

// holdingStill makes a change, and scrolls so that an element stays where it was on the screen.
function holdingStill(element, change) {
  const before = element?.getBoundingClientRect().top;
  change();
  if (element?.checkVisibility()) scrollBy(0, element.getBoundingClientRect().top - before);
}

// on listens to the elements that match a selector, now or later.
function on(type, selector, handle) {
  document.addEventListener(type, event => {
    const element = event.target.closest?.(selector);
    if (element) handle(element, event);
  });
}

// A key that moves the focus as it goes down must not also press what then has the focus.
let keyedElement;
document.addEventListener('keydown', event => keyedElement = event.target, true);
document.addEventListener('keypress', event => {
  if (event.key === 'Enter' && event.target !== keyedElement) event.preventDefault();
});
