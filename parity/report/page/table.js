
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

function sorted(clients, key, direction) {
  const keys = clients.map(key);
  return clients.slice().sort((a, b) => {
    const x = keys[a.index], y = keys[b.index];
    return x < y ? -direction : x > y ? direction : 0;
  });
}

// matcher tests a client for one word: in its own text, or in any of its causes.
function matcher(run, word) {
  const causes = new Set();
  for (const [id, words] of run.causes) if (words.join(' ').toLowerCase().includes(word)) causes.add(id);
  return c => {
    c.searched ||= [c.client, c.token, c.field, c.reason, ...c.causes].join(' ').toLowerCase();
    return c.searched.includes(word) || c.causes.some(id => causes.has(id)) ||
      c.client.endsWith('…') && word.startsWith(c.client.slice(0, -1).toLowerCase()); // a full id matches its truncated form
  };
}

async function clientTable() {
  const run = await block('run');
  run.causes = new Map(Object.entries(run.causes));
  const clients = await readClients(run);
  const [search, verdict, change, chip] = ['search', 'verdict', 'change', 'cause'].map(byId);
  let ordered = clients, found = clients, from = 0, cause = '';

  function show(start) {
    if (start < 0 || start > 0 && start >= found.length) return;
    from = start;
    const rows = found.slice(from, from + pageRows).map(c => clientRow(run, c));
    const to = from + rows.length;
    if (!rows.length) {
      rows.push(make('tr', '', make('td', 'muted', 'No client matches.')));
      rows[0].cells[0].colSpan = Object.keys(sorts).length;
    }
    byId('rows').replaceChildren(...rows);
    byId('pager').hidden = found.length <= pageRows;
    byId('range').textContent = `${number(from + 1)} to ${number(to)} of ${number(found.length)}`;
    // A disabled button would drop the keyboard's focus.
    byId('previous').setAttribute('aria-disabled', from === 0);
    byId('next').setAttribute('aria-disabled', to === found.length);
  }

  function filter() {
    const tests = search.value.toLowerCase().split(/\s+/).filter(Boolean).map(word => matcher(run, word));
    const [wanted, turned] = [verdict.value, change.value];
    found = ordered.filter(c => (!wanted || c.verdict === wanted) && (!turned || c.change === turned) &&
      (!cause || c.causes.includes(cause)) && tests.every(test => test(c)));
    byId('found').textContent = (found.length < clients.length ? `${number(found.length)} of ` : '') + number(clients.length);
    chip.hidden = !cause;
    chip.textContent = `Cause ${cause} ✕`;
    chip.setAttribute('aria-label', `Stop filtering by cause ${cause}`);
    show(0);
  }

  for (const control of [search, verdict, change]) control.addEventListener('input', filter);
  byId('previous').addEventListener('click', () => show(from - pageRows));
  byId('next').addEventListener('click', () => show(from + pageRows));
  chip.addEventListener('click', () => {
    cause = '';
    filter();
    search.focus();
  });
  for (const button of document.querySelectorAll('[data-cause], [data-change]')) {
    button.addEventListener('click', () => {
      [cause, change.value, verdict.value, search.value] = [button.dataset.cause ?? '', button.dataset.change ?? '', '', ''];
      filter();
      byId('clients').scrollIntoView();
      (cause ? chip : change).focus({preventScroll: true});
    });
  }
  for (const button of document.querySelectorAll('[data-sort]')) {
    button.addEventListener('click', () => {
      const {key, first} = sorts[button.dataset.sort], heading = button.parentElement;
      const direction = {ascending: -1, descending: 1}[heading.getAttribute('aria-sort')] ?? first;
      document.querySelector('[aria-sort]')?.removeAttribute('aria-sort');
      heading.setAttribute('aria-sort', direction > 0 ? 'ascending' : 'descending');
      ordered = sorted(clients, key, direction);
      filter();
    });
  }

  notify(await block('notice'));
  filter();
  byId('clients').removeAttribute('aria-busy');
}

function notify(text) {
  byId('notice').textContent = text;
  byId('notice').hidden = !text;
}

function toggle(button) {
  const open = button.getAttribute('aria-expanded') !== 'true';
  button.setAttribute('aria-expanded', open);
  return open;
}

document.addEventListener('click', event => {
  const opener = event.target.closest('.opener');
  if (opener) opener.closest('tr').nextElementSibling.hidden = !toggle(opener);
});
byId('all-causes')?.addEventListener('click', event => byId('causes').classList.toggle('all', toggle(event.target)));

// Print every collapsed section, and collapse it again afterwards.
addEventListener('beforeprint', () => {
  const closed = document.querySelectorAll('details:not([open])');
  for (const part of closed) part.open = true;
  addEventListener('afterprint', () => closed.forEach(part => part.open = false), {once: true});
});

if (byId('clients')) {
  clientTable().catch(error => {
    notify(`The client table cannot be shown (${error.message}). The CSV report has the same rows.`);
    throw error;
  });
}
