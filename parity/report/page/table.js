
const pageRows = 25;

// The first click sorts text in ascending order, and numbers in descending order.
const sorts = {
  client: {key: c => c.client, first: 1},
  verdict: {key: c => c.verdict, first: 1},
  delta: {key: c => c.size, first: -1},
  failing: {key: c => c.failing, first: -1},
  compared: {key: c => c.compared, first: -1},
  field: {key: c => c.field || '\uffff', first: 1},
  causes: {key: c => c.causes.length, first: -1},
};

function sorted(key, direction) {
  const keys = clients.map(key);
  return clients.slice().sort((a, b) => {
    const x = keys[a.index], y = keys[b.index];
    return x < y ? -direction : x > y ? direction : 0;
  });
}

// matcher tests a client for one word: in its own text, or in any of its causes.
function matcher(word) {
  const causes = new Set();
  for (const [id, words] of run.causes) if (words.join(' ').toLowerCase().includes(word)) causes.add(id);
  return c => {
    c.searched ||= [c.client, c.token, c.field, c.reason, ...c.causes].join(' ').toLowerCase();
    return c.searched.includes(word) || c.causes.some(id => causes.has(id)) ||
      c.client.endsWith('…') && word.startsWith(c.client.slice(0, -1).toLowerCase()); // a full id matches its truncated form
  };
}

// run is what the clients' panels need to know of the run. It is null until the clients have been read.
let run = null, clients = [];

function setClients(about, all) {
  run = {...about, causes: new Map(Object.entries(about.causes))};
  clients = all;
}

const clientNamed = id => id && (clients.find(c => c.id === id) ?? clients.find(c => c.client === id)) || undefined;

// remembered returns a function that works out its result again only if its arguments have changed.
function remembered(work) {
  let last, result;
  return (...inputs) => {
    if (!last?.every((input, i) => input === inputs[i])) [last, result] = [inputs, work(...inputs)];
    return result;
  };
}

// A sort is a column's name, with a minus before it if it descends.
const ordered = remembered((all, sort) => {
  const name = sort.replace(/^-/, '');
  if (Object.hasOwn(sorts, name)) return sorted(sorts[name].key, name === sort ? 1 : -1);
  // A result orders its clients by the capped delta. A file that had no room for all has the most of those that are first so.
  return run.isPartial ? all : sorted(c => c.verdict === 'fail' ? c.size : -1, -1);
});

const filtered = remembered((list, search, verdict, change, cause, pairs) => {
  const tests = search.toLowerCase().split(/\s+/).filter(Boolean).map(matcher);
  const owners = new Set(pairs.map(p => p.client));
  return list.filter(c => (!verdict || c.verdict === verdict) && (!change || c.change === change) &&
    (!cause || c.causes.includes(cause)) && (tests.every(test => test(c)) || owners.has(c.id)));
});

// searched holds the pairs whose id is the search. They come later than the clients.
const noPairs = [];
let searched = {word: '', pairs: noPairs};

async function searchPairs() {
  const search = searched;
  if (!search.word) return;
  const pairs = await source.findPairs(search.word).catch(() => noPairs); // the live page says what is wrong
  if (search !== searched || !pairs.length && !search.pairs.length) return;
  search.pairs = pairs;
  quietly(showClients);
}

function listed() {
  const pairs = searched.word === state.q.trim() ? searched.pairs : noPairs;
  const found = filtered(ordered(clients, state.sort), state.q, state.verdict, state.change, state.with, pairs);
  const pages = Math.max(Math.ceil(found.length / pageRows), 1);
  const page = Math.min(Math.max(parseInt(state.page) || 1, 1), pages);
  return {found, page, pages, rows: found.slice((page - 1) * pageRows, page * pageRows)};
}

const isListed = id => listed().rows.includes(clientNamed(id));
const pageNamed = n => n > 1 ? String(n) : '';
const noFilters = {with: '', q: '', verdict: '', change: '', page: ''};

// placeOf returns the changes to the address that list a client.
function placeOf(id) {
  const client = clientNamed(id), at = listed().found.indexOf(client);
  const pageOf = i => pageNamed(Math.floor(i / pageRows) + 1);
  return at >= 0 ? {page: pageOf(at)} : {...noFilters, page: pageOf(ordered(clients, state.sort).indexOf(client))};
}

function showControls() {
  for (const [id, value] of [['search', state.q], ['verdict', state.verdict], ['change', state.change]]) {
    if (byId(id).value !== value) byId(id).value = value;
  }
  byId('change').hidden = !run.changes && !state.change;
  const chip = byId('with');
  chip.hidden = !state.with;
  setText(chip, `Cause ${state.with} ✕`);
  chip.setAttribute('aria-label', `Stop filtering by cause ${state.with}`);
  for (const button of document.querySelectorAll('[data-sort]')) {
    button.parentElement.ariaSort = state.sort === button.dataset.sort ? 'ascending' : state.sort === `-${button.dataset.sort}` ? 'descending' : null;
  }
}

function showFoundPairs(keepSelection, foundNothing) {
  const shown = 3;
  const lines = searched.pairs.slice(0, shown).map(p => make('p', '', 'Pair ', make('code', '', link({pair: p.id}, '', p.id)), ' is of the client ',
    make('code', '', clientNamed(p.client)?.client ?? p.client), p.run && p.run !== run.name && `, in the run ${p.run}`, '.'));
  if (searched.pairs.length > shown) lines.push(make('p', 'note', `These are ${shown} of ${counted(searched.pairs.length, 'pair')}.`));
  const mayBePair = foundNothing && /^\S+$/.test(searched.word) && !searched.pairs.length && !source.holds(searched.word);
  if (mayBePair) lines.push(make('p', 'note', 'This file names only the worst pairs. If that is the id of another, ', link({pair: searched.word}, '', 'a command shows it'), '.'));
  const missing = state.client && !opened.client && make('p', '', 'This run has no client ', make('code', '', state.client), '.');
  return patch(byId('matches'), withAttributes(make('div', '', ...lines, missing), {id: 'matches'}), keepSelection);
}

// showClients returns whether it has shown everything, as patch does.
function showClients(keepSelection) {
  if (!run || !byId('clients')) return true;
  const client = clientNamed(state.client);
  const isAnother = client?.id !== opened.client?.id;
  if (isAnother) opened = {};
  opened.client = client;
  if (isAnother && client) readOpened();
  if (searched.word !== state.q.trim()) {
    searched = {word: state.q.trim(), pairs: noPairs};
    searchPairs();
  }
  const {found, page, pages, rows} = listed();
  const from = (page - 1) * pageRows, to = from + rows.length;

  // The open client stays in the table, and while the lake grows so does the one with the focus.
  const focused = keepSelection && clientNamed(document.activeElement?.dataset?.client);
  for (const kept of [client, focused]) if (kept && !rows.includes(kept)) rows.unshift(kept);
  const body = withAttributes(make('tbody', '', ...rows.flatMap(c => c === client ? [clientRow(c), openedRow()] : clientRow(c))), {id: 'rows'});
  if (!rows.length) body.append(make('tr', 'none', withAttributes(make('td', 'muted', 'No client matches.'), {colspan: Object.keys(sorts).length})));

  showControls();
  setText(byId('found'), (found.length < clients.length ? `${number(found.length)} of ` : '') + number(clients.length));
  byId('pager').hidden = pages === 1;
  setText(byId('range'), `${number(from + 1)} to ${number(to)} of ${number(found.length)}`);
  // A disabled button would drop the keyboard's focus.
  byId('previous').ariaDisabled = page === 1;
  byId('next').ariaDisabled = page === pages;
  byId('clients').removeAttribute('aria-busy');
  return [patch(byId('rows'), body, keepSelection), showFoundPairs(keepSelection, !found.length)].every(Boolean);
}

on('input', '#search', input => go({q: input.value, page: ''}, {typing: true}));
on('input', '#verdict, #change', select => go({[select.id]: select.value, page: ''}));
on('keydown', '#search', (_, event) => {
  if (event.key === 'Enter' && searched.pairs.length === 1) go({pair: searched.pairs[0].id});
});
on('click', '#previous, #next', button => {
  if (button.ariaDisabled === 'true') return;
  holdingStill(button, () => go({page: pageNamed(listed().page + (button.id === 'next' ? 1 : -1))}));
});
on('click', '#with', () => {
  go({with: '', page: ''});
  byId('search').focus();
});
on('click', '[data-with], [data-change]', button => {
  go({...noFilters, with: button.dataset.with ?? '', change: button.dataset.change ?? '', client: ''});
  byId('clients').scrollIntoView();
  (document.querySelector('#rows .opener') ?? byId('search')).focus({preventScroll: true});
});
on('click', '[data-sort]', button => {
  const name = button.dataset.sort;
  const direction = {ascending: -1, descending: 1}[button.parentElement.ariaSort] ?? sorts[name].first;
  go({sort: direction > 0 ? name : `-${name}`, page: ''});
});
