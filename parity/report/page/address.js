
// The address holds all that the reader has chosen: the live page's run in the query, and the rest in the fragment.
const addressKeys = ['cause', 'causes', 'with', 'q', 'verdict', 'change', 'sort', 'page', 'client', 'pair'];

function readAddress() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const run = new URLSearchParams(location.search).get('run') ?? '';
  return {run, ...Object.fromEntries(addressKeys.map(key => [key, fragment.get(key) ?? '']))};
}

let state = readAddress();

function addressOf(chosen) {
  const fragment = new URLSearchParams(addressKeys.filter(key => chosen[key]).map(key => [key, chosen[key]]));
  const url = new URL(location.href);
  url.search = chosen.run ? new URLSearchParams({run: chosen.run}) : '';
  url.hash = fragment;
  return url;
}

// link makes a link that changes a part of the address, as the templates' links do.
const link = (changes, className, ...children) =>
  withAttributes(make('a', className, ...children), {href: `#${new URLSearchParams(changes)}`});

let wasTyping = false;

// go changes the address, and shows what it then holds. Back undoes a whole search, not one letter of it.
function go(changes, {typing = false, replace = false} = {}) {
  const before = state;
  state = {...state, run: source.runToKeep(), ...changes};
  if ('page' in changes && !('client' in changes) && !isListed(state.client)) state.client = '';
  const url = addressOf(state);
  if (url.href !== location.href) history[replace || typing && wasTyping ? 'replaceState' : 'pushState'](null, '', url);
  wasTyping = typing;
  show(before);
}

addEventListener('popstate', () => {
  const before = state;
  [state, wasTyping] = [readAddress(), false];
  show(before);
  reveal(before);
});

on('click', 'a[href^="#"][href*="="]', (anchor, event) => {
  if (event.ctrlKey || event.metaKey || event.shiftKey) return; // it opens elsewhere
  event.preventDefault();
  const changes = Object.fromEntries(new URLSearchParams(anchor.hash.slice(1)));
  if (changes.client) Object.assign(changes, placeOf(changes.client));
  changes.pair ??= '';
  go(changes);
  if (changes.client) focusOpener('#rows');
  if (changes.cause) focusOpener('#causes');
});

// A link to a part of the page leaves the address as it is.
on('click', 'a[href^="#"]:not([href*="="])', (anchor, event) => {
  event.preventDefault();
  const part = byId(anchor.hash.slice(1));
  if (!part) return;
  if (part.matches('details')) part.open = true;
  part.scrollIntoView();
  part.querySelector('summary, button, a')?.focus({preventScroll: true});
});

const openerIn = list => document.querySelector(`${list} .opener[aria-expanded=true]`);

function focusOpener(list) {
  const opener = openerIn(list);
  bringUp(opener);
  opener?.focus({preventScroll: true});
}

// bringUp scrolls to an element unless there is room to read what follows it.
function bringUp(element) {
  const top = element?.getBoundingClientRect().top;
  if (top < 0 || top > innerHeight * .6) element.scrollIntoView();
}

// reveal scrolls to what the address has newly opened or listed.
function reveal(before) {
  const isNew = key => state[key] && state[key] !== before[key];
  if (isNew('client')) bringUp(openerIn('#rows'));
  else if (['with', 'q', 'verdict', 'change', 'page'].some(isNew)) bringUp(byId('clients'));
  else if (isNew('cause')) bringUp(openerIn('#causes'));
}
