
// The viewer is the dialog that shows the address's pair. viewed is the id of that pair.
let viewed = '';

async function showPair() {
  const viewer = byId('viewer'), id = state.pair;
  if (id === viewed) return;
  viewed = id;
  if (!id) {
    viewer.close();
    viewer.replaceChildren();
    // After a link or a reload, nothing had the focus before the viewer.
    if (!document.activeElement.closest('main')) (openerIn('#rows') ?? openerIn('#causes'))?.focus({preventScroll: true});
    return;
  }
  const about = make('p', 'note'), actions = make('p', 'actions', make('button', 'close', 'Close'));
  const content = withAttributes(make('div', 'content', make('p', 'note', 'Reading…')), {'aria-busy': true, tabindex: -1});
  const title = withAttributes(make('h2', '', 'Pair ', make('code', '', id)), {id: 'viewed'});
  viewer.replaceChildren(make('div', 'bar', make('div', '', title, about), actions), content);
  if (!viewer.open) viewer.showModal();
  content.focus(); // so that the arrow keys scroll it
  try {
    const pair = await source.pair(id);
    if (pair) {
      const name = clientNamed(pair.client)?.client ?? pair.view.client;
      const isHere = byId('clients') && pair.run === document.querySelector('main').dataset.name;
      about.append('Client ', make('code', '', isHere ? link({client: pair.client}, '', name) : name), pair.run ? `, in the run ${pair.run}` : '');
      actions.prepend(copyButton('pair', id));
      content.replaceChildren(pairView(pair.view, {cause: causeLink}));
      if (document.activeElement === content) actions.querySelector('button').focus();
    } else {
      content.replaceChildren(...source.notHeld(id));
    }
  } catch (error) {
    content.replaceChildren(make('p', '', `This pair cannot be read: ${error.message}.`));
  }
  content.removeAttribute('aria-busy');
}

on('click', '#viewer .close', () => go({pair: ''}));
byId('viewer').addEventListener('cancel', event => {
  event.preventDefault();
  go({pair: ''});
});

// showPlaced fills in a pair of the report on one client, cause or pair.
async function showPlaced(part) {
  const place = part.querySelector('[data-pair]');
  if (!place) return;
  const id = place.dataset.pair;
  place.removeAttribute('data-pair');
  const pair = await source.pair(id);
  if (pair) place.replaceChildren(pairView(pair.view));
  else place.append(...source.notHeld(id));
}
