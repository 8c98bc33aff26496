
const pollMS = 400, retryMS = 2000, answerMS = 130_000, statusMS = 5000, typingMS = 250;

// The server may answer for a client of a large run from a result that is up to this old.
const staleMS = 2500;

const main = document.querySelector('main');
// The markup holds a run's name as a query does, since the name may have characters that do not print.
const unescaped = text => new URLSearchParams(`run=${text}`).get('run');
const shownRun = name => unescaped(main.dataset[name]);
const pause = ms => new Promise(resolve => setTimeout(resolve, ms));

// ask returns the answer of one of the server's routes. It uses no fetch, since only this can parse
// the page's own markup under a policy that lets no script make markup of a string.
function ask(route, query, {responseType = 'json', timeout = answerMS, signal} = {}) {
  return new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), {responseType, timeout});
    request.open('GET', new URL(`${route}?${new URLSearchParams(Object.entries(query).filter(([, value]) => value))}`, location.origin + location.pathname));
    request.setRequestHeader('X-Requested-With', 'darkfork'); // which no other site's page can send
    signal?.addEventListener('abort', () => request.abort());
    request.onabort = () => reject(signal?.reason ?? new Error('the request was stopped'));
    request.onerror = request.ontimeout = () => reject(new Error('the server does not answer'));
    request.onload = () => {
      if (request.status === 200) resolve(request.response);
      else if (request.status === 431) reject(new Error('the text is too long'));
      else reject(new Error(request.response?.error ?? `the server answered ${request.status}`));
    };
    request.send();
  });
}

// lake is the server's last status. Its epoch changes when the server has been away, and may have begun again.
let lake = {loading: true, epoch: 0, changedAt: 0};
const troubles = new Map(); // sentences, by what they are about

function showStatus() {
  const isGone = troubles.has('server');
  const [tone, word] = isGone ? ['fail', 'offline'] : lake.error ? ['fail', 'not following'] : lake.loading ? ['inconclusive', 'loading'] : ['pass', 'live'];
  Object.assign(byId('beat'), {hidden: false, className: `tag ${tone}`});
  setText(byId('beat'), isGone || lake.records === undefined ? word : `${word} · ${counted(lake.records, 'record')}`);
  const text = troubles.get('server') ?? troubles.get('lake') ?? [...troubles.values()][0] ?? '';
  if (byId('trouble').textContent !== text) byId('trouble').replaceChildren(...text ? [make('p', 'card problem fail', text)] : []);
}

function setTrouble(about, text) {
  if (text) troubles.set(about, text);
  else troubles.delete(about);
  showStatus();
}

// follower returns a function that reads a part of the page again if it is out of date: at once if its subject
// is another, and otherwise after a rest that is so many times as long as the last read took.
function follower({name, rest, subject, version = () => lake.version, read}) {
  let shown = {}, isBusy = false, notBefore = 0;
  return async function catchUp() {
    const wanted = {subject: subject(), version: `${lake.epoch} ${version()}`}, began = performance.now();
    const canWait = wanted.subject === shown.subject && (wanted.version === shown.version || began < notBefore);
    if (isBusy || canWait || wanted.subject === null || lake.loading || troubles.has('server')) return;
    isBusy = true;
    try {
      const apply = await read();
      if (subject() === wanted.subject) apply?.();
      [shown, notBefore] = [subject() === wanted.subject ? wanted : {}, performance.now() + rest() * (performance.now() - began)];
      setTrouble(name, '');
    } catch (error) {
      [shown, notBefore] = [{subject: wanted.subject}, performance.now() + retryMS];
      setTrouble(name, `The ${name} cannot be brought up to date: ${error.message}.`);
    }
    isBusy = false;
    if (subject() !== wanted.subject) catchUp();
  };
}

let freshMain = main.cloneNode(true);

function showMain(keepSelection) {
  const fresh = freshMain.cloneNode(true);
  showCauses(fresh);
  const isComplete = patch(main, fresh, keepSelection);
  document.title = main.dataset.title;
  showOwnParts();
  return isComplete;
}

function showOwnParts() {
  const chooser = byId('run'), value = [...chooser?.options ?? []].find(o => unescaped(o.value) === state.run)?.value;
  if (value !== undefined && chooser.value !== value) chooser.value = value;
  const place = document.querySelector('.cause.open .trial:empty');
  place?.append(tryPanel(shownRun('judged'), state.cause));
}

const followMain = follower({
  name: 'verdict', rest: () => 0.5, subject: () => state.run,
  async read() {
    const answer = await ask('page/main', {run: state.run}, {responseType: 'document'});
    return () => {
      const fresh = answer.querySelector('main'), isSameRun = fresh.dataset.name === main.dataset.name;
      if (fresh.dataset.name === undefined && lake.error && main.dataset.name) return; // the last verdict stays, under the error
      freshMain = fresh;
      if (isSameRun) quietly(showMain);
      else showMain(false);
      main.classList.remove('changing');
      followClients();
    };
  },
});

let listedRun = null;
const runOfMain = () => byId('clients') ? `${main.dataset.source} ${main.dataset.name}` : null;

// The lake's version also grows with time alone. The clients are then read again only if their counts have changed.
const clientsVersion = () => `${lake.grownVersion} ${freshMain.querySelector('#summary dl')?.textContent}`;

const followClients = follower({
  name: 'client table', rest: () => clients.length > run?.listBlock ? 8 : 1, subject: runOfMain, version: clientsVersion,
  async read() {
    if (listedRun !== runOfMain()) byId('clients').ariaBusy = true;
    const lines = await ask('page/clients', {run: shownRun('judged')}, {responseType: 'text'});
    const [about, ...lists] = lines.trimEnd().split('\n').map(line => JSON.parse(line));
    return () => {
      const isFirst = listedRun === null;
      if (listedRun !== runOfMain()) [listedRun, opened, searched] = [runOfMain(), {}, {word: '', pairs: noPairs}];
      setClients(about, clientsOf(lists));
      quietly(showClients);
      if (isFirst && scrollY === 0) reveal({});
    };
  },
});

const followOpened = follower({
  name: 'open client', rest: () => 4, subject: () => '', version: () => `${clientsVersion()} ${performance.now() - lake.changedAt > staleMS}`,
  async read() {
    if (opened.client && (opened.details || opened.error)) await readOpened();
    if (!searched.pairs.length) await searchPairs();
    if (document.querySelector('#viewer .absent') && await source.pair(state.pair)) {
      viewed = '';
      showPair();
    }
  },
});

function takeStatus(status) {
  const isAfresh = troubles.has('server') || status.error !== lake.error;
  // Records are counted as they are read, which may be a version before they are scored.
  const quietVersions = status.records !== lake.records ? 0 : lake.quietVersions + (status.version !== lake.version);
  const grownVersion = quietVersions <= 1 ? status.version : lake.grownVersion;
  lake = {...status, epoch: lake.epoch + isAfresh, quietVersions, grownVersion, changedAt: grownVersion === lake.grownVersion ? lake.changedAt : performance.now()};
}

let timer, isPolling = false;

// poll asks nothing while the tab is hidden.
async function poll() {
  clearTimeout(timer);
  if (isPolling || document.hidden) return;
  isPolling = true;
  try {
    const status = await ask('api/v1/status', {}, {timeout: statusMS});
    takeStatus(status);
    troubles.delete('server');
    setTrouble('lake', status.error && `The lake cannot be read, so this page may be out of date: ${status.error}.`);
    followMain();
    if (!status.error) [followClients, followOpened].forEach(catchUp => catchUp());
  } catch (error) {
    setTrouble('server', `This page is out of date: ${error.message}. It goes on trying.`);
  }
  isPolling = false;
  timer = setTimeout(poll, troubles.has('server') ? retryMS : pollMS);
}

document.addEventListener('visibilitychange', poll);
on('input', '#run', select => go({...noFilters, run: unescaped(select.value), client: '', cause: '', pair: ''}));

let lastPair = {}; // whose ticket is then at hand

const source = {
  start: poll,
  changed(before) {
    showOwnParts();
    if (state.run !== before.run && state.run !== shownRun('keep')) main.classList.add('changing');
    followMain();
  },
  runToKeep: () => main.classList.contains('changing') ? state.run : shownRun('keep'),
  async details(client) {
    const data = await ask('page/client', {run: shownRun('judged'), id: client.id});
    if (!data) throw new Error('the run no longer has it');
    return {...detailsOf(data, 0), pairs: data.pairs, otherPairs: data.otherPairs};
  },
  holds: () => true,
  async pair(id) {
    const pair = await ask('page/pair', {run: shownRun('judged'), id});
    lastPair = {id, ticket: pair?.ticket};
    return pair;
  },
  notHeld: () => [make('p', 'absent', 'The lake has no pair with this id. If one arrives, it appears here.')],
  async findPairs(word) {
    await pause(typingMS);
    const pair = word === searched.word && await ask('page/pair', {run: shownRun('judged'), id: word});
    return pair ? [{id: word, client: pair.client, run: pair.run}] : [];
  },
  async ticket(kind, id) {
    return kind === 'pair' && id === lastPair.id && lastPair.ticket || ask('api/v1/report', {run: shownRun('judged'), [kind]: id, format: 'markdown'}, {responseType: 'text'});
  },
};
