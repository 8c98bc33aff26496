
// show makes the page match the address.
function show(before) {
  showCauses(document);
  source.changed(before);
  showClients(false);
  showPair();
}

// unfinished holds the updates that a selection of text has kept from being whole.
const unfinished = new Set();

// quietly makes an update that the reader did not ask for just now. What is being read stays where it is.
function quietly(update) {
  const inUse = [document.activeElement.closest('main *'), openerIn('#rows')?.closest('tr').nextElementSibling, openerIn('#causes')?.closest('tbody')];
  const isWatching = scrollY === 0 && !document.activeElement.matches('input, textarea'); // so the verdict stays in view
  holdingStill(isWatching ? null : inUse.find(element => element && isInView(element)), () => {
    if (update(true)) unfinished.delete(update);
    else unfinished.add(update);
  });
}

document.addEventListener('selectionchange', () => {
  if (getSelection().isCollapsed) [...unfinished].forEach(quietly);
});

// Print every collapsed section, and collapse it again afterwards.
addEventListener('beforeprint', () => {
  const closed = document.querySelectorAll('main details:not([open])');
  for (const part of closed) part.open = true;
  addEventListener('afterprint', () => closed.forEach(part => part.open = false), {once: true});
});

async function start() {
  state.cause ||= document.querySelector('#summary [data-ticket=cause]')?.dataset.id ?? ''; // the report on one cause
  showCauses(document);
  await source.start();
  show(state);
  await Promise.all([...document.querySelectorAll('.pair')].map(showPlaced));
  reveal({});
  document.body.removeAttribute('aria-busy');
}

document.body.setAttribute('aria-busy', true);
start().catch(error => {
  document.querySelector('header').after(make('p', 'card problem fail', `The clients and pairs cannot be shown (${error.message}). The CSV report has the clients.`));
  throw error;
});
