// pairView returns the element of one pair, from what pairData in html_pair.go made of it. options.cause,
// if given, makes the node that stands for a cause's id, such as a link.
const pairView = (() => {
  const near = 3; // the rows that are shown on each side of one that differs
  const atOnce = 300; // the most rows that are added at one time
  const legNames = {prod: 'Production', test: 'Test path', control: 'Control leg'};
  const signs = {counts: '≠', excused: '≈', differs: '?'};
  const words = {counts: 'counts', excused: 'excused', differs: 'differs'};

  function sign(mark) {
    const element = make('span', 'pv-sign', signs[mark]);
    if (mark) {
      element.setAttribute('role', 'img');
      element.setAttribute('aria-label', words[mark]);
    }
    return element;
  }

  const side = (leg, ...children) => {
    const element = make('div', `pv-side pv-${leg}`, ...children);
    element.dataset.leg = leg;
    return element;
  };

  // row makes one row of a grid: a sign, a label unless it is null, and the sides.
  const row = (mark, label, ...sides) =>
    make('div', `pv-row${mark ? ` pv-${mark}` : ''}${sides.length === 1 ? ' pv-shared' : ''}`, sign(mark), label !== null && make('div', 'pv-label', ...label), ...sides);

  function grid(className, label, legs, rows) {
    const head = make('div', 'pv-row pv-head', sign(), label !== null && make('div', 'pv-label', label), ...legs.map(leg => side(leg, legNames[leg] ?? leg)));
    return make('div', `card pv-grid pv-legs-${legs.length} ${className}`, head, ...rows);
  }

  const section = (title, ...children) => make('section', '', make('h3', '', title), ...children);
  const legend = meanings => make('p', 'note pv-legend', ...Object.entries(meanings).map(([mark, text]) => make('span', `pv-${mark}`, sign(mark), ` ${text}`)));
  const hasUnjudged = rows => rows.some(element => element.classList.contains('pv-differs'));
  const markOf = differences => differences.some(d => !d.excuse) ? 'counts' : 'excused';
  const reason = (d, options) => d.excuse ? [d.excuse] : d.cause ? ['cause ', options.cause?.(d.cause) ?? make('code', '', d.cause)] : [];

  function legsRow(legs, {name, values, differences = []}, data) {
    if (values.length === 1) return row('', [name], side('all', ...withTokens(values[0]), make('span', 'pv-aside pv-alike', legs.length > 2 ? 'on all legs' : 'on both')));
    const isStatus = name === 'Status';
    const mark = differences.length ? markOf(differences.map(i => data.differences[i])) : !isStatus && values[0] !== values[1] ? 'differs' : '';
    return row(mark, [name], ...values.map((value, i) => side(legs[i],
      ...(!value ? [make('span', 'muted', '(none)')] : isStatus ? [value] : parted(value, values[i ? 0 : 1])))));
  }

  function requestSection(data) {
    const rows = data.request.map(r => legsRow(data.legs, r, data));
    return section('Request, as each leg got it', grid('pv-request', '', data.legs, rows), hasUnjudged(rows) && legend({differs: 'differs between the legs'}));
  }

  function answerSection(data) {
    const legs = ['prod', 'test', 'control'].slice(0, data.answers[0].values.length);
    const rows = data.answers.map(r => legsRow(legs, r, data));
    return section('Status and headers', grid('pv-answers', '', legs, rows), hasUnjudged(rows) && legend({differs: 'differs, and is not held against the pair'}),
      legs.length > 2 && make('p', 'note', 'The control leg is the same request, sent to production’s code a second time. It shows what varies by itself.'));
  }

  function differenceRow(d, mark, options, show) {
    const field = make(show ? 'button' : 'span', show ? 'link code' : d.kind ? 'pv-code' : '', d.field);
    if (show) titled(field, 'Show it in the bodies').addEventListener('click', show);
    const label = [field, ' ', d.kind && make('span', 'tag', d.kind), ' ', d.delta && make('b', '', d.delta),
      d.where && make('small', '', d.where), make('small', 'pv-reason', ...reason(d, options))];
    return row(mark, label, side('prod', ...parted(d.prod, d.test)), side('test', ...parted(d.test, d.prod), d.hidden && make('span', 'how', d.hidden)));
  }

  // firstFew returns some rows, and a button for the others.
  function firstFew(rows, noun) {
    const few = 10;
    if (rows.length <= few + 2) return rows;
    const button = make('button', 'pv-fold', `Show ${counted(rows.length - few, `more ${noun}`)} (${few} of ${number(rows.length)} shown)`);
    button.addEventListener('click', () => replaceFocused(button, rows.slice(few)));
    return [...rows.slice(0, few), button];
  }

  function replaceFocused(old, elements) {
    old.replaceWith(...elements);
    elements[0].tabIndex = -1;
    elements[0].focus({preventScroll: true});
  }

  function differenceSection(data, options, bodies) {
    const excused = data.differences.filter(d => d.excuse).length;
    const rows = data.differences.map((d, i) => differenceRow(d, markOf([d]), options, bodies.has(i) && (() => bodies.show(i))));
    if (!rows.length) return data.outcome === 'pass' && section('Differences', make('p', 'note', 'Nothing that is compared differs.'));
    const counting = rows.length - excused;
    const totals = [counting && `${number(counting)} that count${counting === 1 ? 's' : ''}`, excused && `${number(excused)} excused`];
    return section(`Differences: ${totals.filter(Boolean).join(', ')}`,
      grid('pv-differences', 'Field', ['prod', 'test'], firstFew(rows, 'difference')),
      data.more && make('p', 'note', `${data.more} The bodies mark the others too.`));
  }

  function callDifferenceSection({callDifferences = [], moreCalls}, options) {
    const rows = callDifferences.map(d => differenceRow(d, d.excuse ? 'excused' : 'differs', options));
    return rows.length && section('Differences between the calls', grid('pv-differences', 'Difference', ['prod', 'test'], firstFew(rows, 'difference')),
      hasUnjudged(rows) && legend({differs: 'does not count by itself, and may be why the answers differ'}), moreCalls && make('p', 'note', moreCalls));
  }

  function callSection({calls = []}) {
    const rows = calls.map(([leg, service, request, body, answer]) => row('', [`${legNames[leg] ?? leg} → ${service}`],
      side('all', ...withTokens(request), body && make('div', '', ...withTokens(body)), make('div', 'muted', `→ ${answer}`))));
    return rows.length && section('Calls to dependencies', grid('pv-calls', 'Caller', ['Request and answer'], firstFew(rows, 'call')));
  }

  // bodiesView lays out only the rows that are in view, and makes a button of each stretch between them.
  function bodiesView(data, options) {
    const lines = data.lines.map(([prod, test = 0, mark = '', differences, note]) => ({prod, test: test === 0 ? prod : test, mark, differences: differences ?? [], note}));
    const firstRows = new Map(); // by the index of a difference
    lines.forEach((line, at) => line.differences.forEach(i => firstRows.has(i) || firstRows.set(i, at)));
    const elements = new Map(), folds = new Set();

    function lineElement(at) {
      const {prod, test, mark, differences, note} = lines[at];
      // Shared spaces become padding, so that a long value wraps below itself.
      const indent = Math.min(...[prod, test].filter(Boolean).map(text => text.search(/[^ ]|$/)));
      const isAside = note && prod && prod === test;
      const cell = (leg, text, other) => {
        const own = text.slice(indent);
        const element = side(leg, ...(mark && !data.unlike ? parted(own, other.slice(indent)) : withTokens(own)), isAside && leg === 'prod' && make('span', 'pv-aside', note));
        element.style.setProperty('--indent', indent);
        element.classList.toggle('pv-absent', !text);
        return element;
      };
      const element = row(mark, null, ...(prod || test ? [cell('prod', prod, test), cell('test', test, prod)] : []));
      element.classList.toggle('pv-same', prod === test);
      const starting = differences.filter(i => firstRows.get(i) === at).map(i => data.differences[i]);
      const notes = [note && !isAside && [note], ...starting.map(d => [[d.field, d.delta === 'differs' ? d.hidden : d.delta ?? d.kind, ''].filter(part => part !== undefined).join(' · '), ...reason(d, options)])];
      element.append(...notes.filter(Boolean).map(parts => make('div', 'pv-note', ...parts)));
      elements.set(at, element);
      return element;
    }

    function fold(from, to) {
      const differing = lines.slice(from, to).filter(line => line.mark).length;
      const rows = differing ? `${counted(to - from, 'row')}, with a difference in ${number(differing)}` : counted(to - from, 'equal row');
      const button = make('button', `pv-fold${differing ? ' pv-differs' : ''}`, to - from > atOnce ? `Show ${atOnce} of ${rows}` : `Show ${rows}`);
      const own = {from, to, open(start, end) {
        folds.delete(own);
        const shown = stretch(from, to, at => at >= start && at < end);
        button.replaceWith(...shown);
        focusOn(start);
      }};
      folds.add(own);
      // The stretch at the top opens from its end, where the first difference is.
      button.addEventListener('click', () => from === 0 && to < lines.length ? own.open(Math.max(to - atOnce, 0), to) : own.open(from, from + atOnce));
      return button;
    }

    function stretch(from, to, isShown) {
      const all = [];
      for (let at = from; at < to;) {
        let end = at;
        while (end < to && !isShown(end)) end++;
        if (end - at > 1) {
          all.push(fold(at, end));
          at = end;
        } else {
          all.push(lineElement(at++));
        }
      }
      return all;
    }

    function focusOn(at) {
      const element = elements.get(at);
      element.tabIndex = -1;
      element.focus({preventScroll: true});
      return element;
    }

    // What counts is shown first, and the start of each listed difference before its other rows.
    const open = new Set();
    const openAround = at => {
      if (open.size < (data.unlike ? 20 : atOnce)) for (let i = Math.max(at - near, 0); i <= at + near; i++) open.add(i);
    };
    [...firstRows].sort(([a], [b]) => a - b).forEach(([, at]) => openAround(at));
    for (const mark of ['counts', 'differs', 'excused']) lines.forEach((line, at) => line.mark === mark && openAround(at));
    lines.forEach((line, at) => !line.prod && !line.test && openAround(at));

    const table = grid('pv-bodies', null, ['prod', 'test'], stretch(0, lines.length, at => open.has(at)));
    const marks = new Set(lines.map(line => line.mark));
    const unjudged = data.unlike ? 'differs, as the outcomes do' : 'differs, with no verdict of its own';
    const meanings = Object.entries({counts: 'counts', excused: 'is excused', differs: unjudged}).filter(([mark]) => marks.has(mark));
    const empty = ['prod', 'test'].filter(leg => !lines.some(line => line[leg]) && !data.linesCut);
    return {
      element: section('Bodies',
        meanings.length && legend(Object.fromEntries(meanings)),
        empty.length && make('p', 'note', empty.length > 1 ? 'Neither answer has a stored body.' : `${empty[0] === 'prod' ? 'Production' : 'The test path'} has no stored body.`),
        lines.length && table, data.linesCut && make('p', 'note', data.linesCut)),
      has: i => firstRows.has(i),
      show(i) {
        const at = firstRows.get(i);
        [...folds].find(f => f.from <= at && at < f.to)?.open(at, at + near + 1);
        focusOn(at).scrollIntoView({block: 'center'});
      },
    };
  }

  return (data, options = {}) => {
    const bodies = bodiesView(data, options), callDifferences = callDifferenceSection(data, options);
    const mayExplain = data.outcome === 'fail' && data.callDifferences?.some(d => !d.excuse);
    return make('div', 'pv',
      make('p', 'pv-facts', make('span', `tag ${data.outcome}`, data.verdict), make('code', '', data.route), make('span', 'muted', data.time)),
      differenceSection(data, options, bodies), mayExplain && callDifferences,
      data.testBody && section('The test path’s answer', make('pre', 'pv-answer', ...withTokens(data.testBody))),
      bodies.element, requestSection(data), answerSection(data), !mayExplain && callDifferences, callSection(data));
  };
})();
