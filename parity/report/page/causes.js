
// showCauses opens the address's cause, in the page or in a part that is about to be patched into it.
function showCauses(root) {
  const section = root.querySelector('#causes');
  if (!section) return;
  for (const opener of section.querySelectorAll('[data-cause]')) {
    const isOpen = opener.dataset.cause === state.cause;
    opener.ariaExpanded = isOpen;
    opener.closest('tbody').classList.toggle('open', isOpen);
    opener.closest('tr').nextElementSibling.hidden = !isOpen;
  }
  section.classList.toggle('all', state.causes === 'all');
  section.querySelector('#all-causes')?.setAttribute('aria-expanded', state.causes === 'all');
}

on('click', '[data-cause]', opener => {
  holdingStill(opener, () => go({cause: opener.dataset.cause === state.cause ? '' : opener.dataset.cause}));
});
on('click', '#all-causes', () => go({causes: state.causes ? '' : 'all'}));
