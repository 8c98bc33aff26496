
// sideBySide makes the cells of two values, and highlights where they differ. Where two tokens
// differ says nothing, so it gives what is known of hidden values instead.
function sideBySide({prod, test, hidden}) {
  if (hidden) return [make('td', 'value prod', prod), make('td', 'value test', test, make('span', 'how', hidden))];
  return [make('td', 'value prod', ...parted(prod, test)), make('td', 'value test', ...parted(test, prod))];
}

function comparison(subject, rows) {
  const head = make('tr', '', make('th', '', subject), make('th', '', 'Prod'), make('th', '', 'Test'));
  return make('div', 'card', make('table', 'sides', make('thead', '', head), make('tbody', '', ...rows)));
}

const pairLink = id => source.holds(id) ? link({pair: id}, '', id) : id;
const causeLink = id => document.querySelector(`[data-cause="${CSS.escape(id)}"]`) ? link({cause: id}, '', id) : id;

// pairList is for the live page, which can open every pair.
function pairList({pairs, otherPairs}) {
  const head = make('tr', '', make('th', '', 'Its pairs'), make('th', '', 'Outcome'), make('th', 'wide', 'Answers'), make('th', 'wide', 'Time'));
  const rows = pairs.map(p => withAttributes(make('tr', '',
    make('td', 'path', link({pair: p.id}, '', p.request)),
    make('td', '', make('span', `tag ${p.verdict}`, p.outcome), p.excused && make('small', '', p.excused)),
    make('td', 'wide muted', p.answers), make('td', 'wide muted', p.time)), {'data-key': p.id}));
  return make('div', 'pairs', make('div', 'card', make('table', '', make('thead', '', head), make('tbody', '', ...rows))),
    otherPairs && make('p', 'note', otherPairs));
}

// ofAll follows the title of a list that may be shortened.
const ofAll = (shown, total) => shown < total ? ` (${number(shown)} of ${number(total)})` : '';

function clientPanel(client, details) {
  const differences = (details?.differences ?? []).map(d => make('tr', '',
    make('td', '', make('code', '', d.field), ' ', make('span', 'tag', d.kind), ' ', d.delta !== d.kind && make('b', '', d.delta), d.where && make('small', '', d.where),
      make('small', '', d.route, d.cause && ' · cause ', d.cause && causeLink(d.cause), ' · pair ', pairLink(d.pair))),
    ...sideBySide(d)));
  const calls = (details?.calls ?? []).map(c => make('tr', c.usual ? 'usual' : '',
    make('td', '', c.change, c.usual && make('small', '', run.usual)), ...sideBySide(c)));

  let note = '';
  if (!details) note = 'This page had no room for the differences of this client.';
  else if (details.worstOnly && client.causes.length > 1) note = 'This page had room only for the worst difference of this client.';
  else if (!differences.length && !client.excused.length) note = client.compared ? 'No compared pair differs.' : 'None of its pairs was compared.';
  const shown = new Set(details?.differences.map(d => d.cause));
  const others = client.causes.filter(id => !shown.has(id)).map(id =>
    make('li', '', make('code', '', causeLink(id)), ' ', run.causes.get(id)?.join(' · ')));
  const worst = details?.pairs?.[0]?.id ?? run.worstPairs?.get(client.id);

  return make('div', 'panel',
    client.reason && make('p', 'reason', make('strong', '', 'Reason: '), client.reason),
    details?.missedWrite && make('p', 'missed', make('strong', '', 'Likely cause: '), details.missedWrite),
    differences.length && comparison(client.failing ? `The worst difference of each cause${ofAll(differences.length, client.causes.length)}` : 'Its largest difference', differences),
    client.excused.length && make('div', 'excused', make('strong', '', 'Its excused differences include'),
      make('ul', '', ...client.excused.map(([field, excuse]) => make('li', '', make('code', '', field), ' ', make('span', 'muted', excuse))))),
    note && make('p', 'note', note),
    others.length && make('ul', 'note', ...others),
    calls.length && comparison((details.calls.every(c => c.usual) ? 'Its calls to dependencies' : 'Likely cause: its calls to dependencies') + ofAll(calls.length, details.callTotal), calls),
    make('p', 'actions', worst && link({pair: worst}, 'button', client.failing ? 'Open its worst pair' : 'Open its first pair'), copyButton('client', client.id)),
    details?.pairs?.length && pairList(details),
    make('p', 'explain note', 'All its pairs and calls: ', make('code', 'command', details?.command ?? commandFor('client', client.token || client.client))));
}

function clientRow(client) {
  const opener = withAttributes(make('button', 'opener code', client.client), {'aria-expanded': client === opened.client, 'data-client': client.id});
  const causes = client.causes.slice(0, 2).join(' ');
  return withAttributes(make('tr', 'client',
    make('td', 'subject', opener, client.token && make('small', 'code', client.token), client.field && make('small', 'code narrow', client.field)),
    make('td', 'marks', make('span', `tag ${client.verdict}`, client.verdict), ' ', client.change && make('span', 'tag wide', client.change)),
    make('td', 'n', client.delta),
    make('td', 'n wide', number(client.failing)),
    make('td', 'n wide', number(client.compared), client.compared < client.pairs && make('span', 'muted', ` of ${number(client.pairs)}`)),
    make('td', 'prose wide', client.field && make('code', '', client.field), client.reason && make('small', '', client.reason)),
    make('td', 'code muted wide', causes, ofAll(2, client.causes.length))), {'data-key': `row ${client.id}`});
}

// opened is the open client. Its details are undefined while they are being read.
let opened = {};

function openedRow() {
  const {client, details, error} = opened;
  const panel = details === undefined ? make('p', 'note', error ?? 'Reading…') : clientPanel(client, details);
  return withAttributes(make('tr', 'opened', withAttributes(make('td', '', panel), {colspan: Object.keys(sorts).length})), {'data-key': `panel ${client.id}`});
}

async function readOpened() {
  const reading = opened;
  try {
    reading.details = await source.details(reading.client);
  } catch (error) {
    reading.error = `This client cannot be read: ${error.message}.`;
  }
  if (reading === opened) quietly(showClients);
}

on('click', '[data-client]', opener => {
  holdingStill(opener, () => go({client: opener.dataset.client === opened.client?.id ? '' : opener.dataset.client}));
});
