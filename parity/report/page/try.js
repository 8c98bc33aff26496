
const turnsShown = 12; // of each kind, until the reader asks for all

// tryPanel lets the reader try rules on a cause. It takes the run's name and the cause's id.
function tryPanel(run, cause) {
  const choice = withAttributes(make('select'), {'aria-label': 'A rule to start from'});
  const editor = withAttributes(make('textarea'), {rows: 3, spellcheck: false, autocapitalize: 'off', 'aria-label': 'The rule, as YAML'});
  const button = make('button', 'primary', 'Try it');
  const outcome = withAttributes(make('div', 'outcome'), {role: 'status'});
  const panel = make('details', 'try card', make('summary', '', 'Try a rule, or accept this cause'),
    make('div', 'try-form', choice, editor,
      make('p', 'actions', button, make('span', 'note', 'It scores this run again, and saves nothing. A list tries several rules at once.')), outcome));
  const fail = error => error.name === 'AbortError' || outcome.replaceChildren(make('p', 'refusal fail', `Not tried: ${error.message}`));

  // An outcome is shown only beside the text that it is for.
  let trying = null;
  function forget() {
    trying?.abort();
    trying = null;
    outcome.replaceChildren();
  }
  function choose() {
    editor.value = choice.value;
    forget();
  }
  async function attempt() {
    forget();
    trying = new AbortController();
    outcome.append(make('p', 'muted', 'Scoring the run again…'));
    try {
      const trial = await ask('page/try', {run, rule: editor.value}, {signal: trying.signal});
      if (trial.error) throw new Error(trial.error);
      outcome.replaceChildren(...trialView(trial));
    } catch (error) {
      fail(error);
    }
  }

  panel.addEventListener('toggle', () => {
    if (!panel.open || choice.length) return;
    ask('page/drafts', {run, cause}).then(drafts => {
      choice.replaceChildren(...drafts.map(draft => new Option(draft.name, draft.yaml)));
      if (!editor.value) choose();
    }, fail);
  });
  choice.addEventListener('change', choose);
  editor.addEventListener('input', forget);
  editor.addEventListener('keydown', event => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && attempt());
  button.addEventListener('click', attempt);
  return panel;
}

// passPercent does not round up to a tenth, which a required rate is likely to be.
function passPercent(rate) {
  const nearest = Math.round(rate * 10000);
  return `${(nearest % 10 ? nearest : Math.floor(rate * 10000 + 1e-6)) / 100}%`;
}

function trialView(trial) {
  const side = ({verdict, pass_rate: rate, clients}) => make('span', 'side', make('span', `tag ${verdict}`, verdict), ' ',
    make('b', '', passPercent(rate)), ' ', make('small', '', `${number(clients.pass)} of ${number(clients.total)} pass`));
  const turns = [['fail', trial.fails, 'would fail'], ['inconclusive', trial.inconclusive, 'would be inconclusive'], ['pass', trial.passes, 'would pass']]
    .filter(([, count]) => count).map(([verdict, count, words]) => turnList(trial.turned.filter(turn => turn.to === verdict), verdict, count, words));
  return [
    make('p', 'rates', side(trial.before), make('span', 'muted', ' → '), side(trial.after)),
    make('p', 'note', `With it: ${trial.after.reason}.`),
    ...(turns.length ? turns : [make('p', '', 'No client’s verdict would change. ', make('span', 'muted', 'A client passes only once none of its causes is left.'))]),
    ...trial.rules.filter(rule => rule.pairs).map(rule =>
      make('p', 'note', `It would ${rule.whole_pairs ? 'leave out' : 'excuse a difference in'} ${counted(rule.pairs, 'pair')}: ${rule.sentence}.`)),
    ...trial.warnings.map(warning => make('p', 'inconclusive', make('strong', '', 'Warning: '), `${warning}.`)),
    ...yamlView(trial.yaml),
  ];
}

function turnList(listed, verdict, count, words) {
  const item = turn => make('li', '', link({client: turn.token || turn.client}, '', make('code', '', turn.client)));
  const list = make('ul', '', ...listed.slice(0, turnsShown).map(item));
  if (listed.length > turnsShown) {
    const more = make('button', 'link', `Show ${listed.length < count ? 'the first' : 'all'} ${number(listed.length)} (${turnsShown} of ${number(count)} shown)`);
    more.addEventListener('click', () => {
      list.lastChild.replaceWith(...listed.slice(turnsShown).map(item));
      list.children[turnsShown].firstChild.focus();
    });
    list.append(make('li', '', more));
  }
  return make('div', `turned ${verdict}`, make('p', '', make('strong', '', counted(count, 'client')), ` ${words}`), list);
}

function yamlView(yaml) {
  const text = make('pre', 'command', yaml), status = make('span', 'note');
  const copier = (label, className, copied) => {
    const button = make('button', className, label);
    button.addEventListener('click', async () => {
      const done = await copyText(copied);
      status.textContent = done ? '✓ Copied' : 'The browser would not copy. The YAML is selected: copy it yourself.';
      if (!done) getSelection().selectAllChildren(text);
    });
    return button;
  };
  return [text,
    make('p', 'actions', copier('Copy YAML', 'primary', yaml), copier('Copy only the entries', '', yaml.slice(yaml.indexOf('    - '))), status),
    make('p', 'note', 'To keep it, paste the YAML into your config and start the server again. If the config has rules, put only the entries after them.')];
}
