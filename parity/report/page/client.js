
// make builds an element. A child that is a string becomes a text node, never markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children.filter(Boolean));
  return element;
}

const number = n => n.toLocaleString('en-US');

// sideBySide makes the cells of two values, and highlights where long ones differ. Where two tokens
// differ says nothing, so it gives what is known of hidden values instead.
function sideBySide({prod, test, hidden}) {
  if (hidden) return [make('td', 'value prod', prod), make('td', 'value test', test, make('span', 'how', hidden))];
  const [a, b] = [[...prod], [...test]];
  const shorter = Math.min(a.length, b.length);
  let head = 0, tail = 0;
  while (head < shorter && a[head] === b[head]) head++;
  while (tail < shorter - head && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  const cell = (side, letters) => {
    const part = (from, to) => letters.slice(from, to).join('');
    if (head + tail < 8) return make('td', `value ${side}`, part(0));
    const end = letters.length - tail;
    return make('td', `value ${side}`, part(0, head), make('mark', '', part(head, end)), part(end));
  };
  return [cell('prod', a), cell('test', b)];
}

function comparison(subject, rows) {
  const head = make('tr', '', make('th', '', subject), make('th', '', 'Prod'), make('th', '', 'Test'));
  return make('div', 'card', make('table', 'sides', make('thead', '', head), make('tbody', '', ...rows)));
}

function clientPanel(run, client, details) {
  const differences = (details?.differences ?? []).map(d => make('tr', '',
    make('td', '', make('code', '', d.field), ' ', make('span', 'tag', d.kind), ' ', make('b', '', d.delta),
      make('small', '', [d.route, d.cause && `cause ${d.cause}`, `pair ${d.pair}`].filter(Boolean).join(' · '))),
    ...sideBySide(d)));
  const calls = (details?.calls ?? []).map(c => make('tr', c.usual ? 'usual' : '',
    make('td', '', c.change, c.usual && make('small', '', run.usual)), ...sideBySide(c)));

  let note = '';
  if (!details) note = 'This page had no room for the differences of this client.';
  else if (details.worstOnly && client.causes.length > 1) note = 'This page had room only for the worst difference of this client.';
  else if (!differences.length) note = 'No compared pair differs.';
  const shown = new Set(details?.differences.map(d => d.cause));
  const others = client.causes.filter(id => !shown.has(id)).map(id =>
    make('li', '', make('code', '', id), ' ', run.causes.get(id)?.join(' · ')));
  const id = (client.token || client.client).replaceAll("'", "'\\''");

  return make('div', 'panel',
    client.reason && make('p', '', make('strong', '', 'Reason: '), client.reason),
    details?.missedWrite && make('p', '', make('strong', '', 'Likely cause: '), details.missedWrite),
    differences.length && comparison('Difference', differences),
    note && make('p', 'note', note),
    others.length && make('ul', 'note', ...others),
    calls.length && comparison(details.calls.every(c => c.usual) ? 'Its calls to dependencies' : 'Likely cause: its calls to dependencies', calls),
    make('p', 'note', 'All its pairs and calls: ', make('code', 'command', `${run.command} '${id}'`)));
}

function clientRow(run, client) {
  const opener = make('button', 'opener code', client.client);
  opener.setAttribute('aria-expanded', 'false');
  const causes = client.causes.slice(0, 2).join(' ');
  const row = make('tr', 'client',
    make('td', 'subject', opener, client.token && make('small', 'code', client.token)),
    make('td', 'marks', make('span', `tag ${client.verdict}`, client.verdict), ' ', client.change && make('span', 'tag', client.change)),
    make('td', 'n', client.delta),
    make('td', 'n', number(client.failing)),
    make('td', 'n', number(client.compared), client.compared < client.pairs && make('span', 'muted', ` of ${number(client.pairs)}`)),
    make('td', 'prose', client.field && make('code', '', client.field), client.reason && make('small', '', client.reason)),
    make('td', 'code muted', causes, client.causes.length > 2 && ` +${client.causes.length - 2}`));

  const cell = make('td');
  cell.colSpan = row.cells.length;
  opener.addEventListener('click', () => {
    row.after(make('tr', 'opened', cell));
    readDetails(run, client).then(details => cell.append(clientPanel(run, client, details)));
  }, {once: true});
  return row;
}
