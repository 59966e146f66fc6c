// The results of test, analyze and compare.
'use strict';

const resultName = result => [result.id ?? result.file, result.kernel, result.variant].filter(Boolean).join(' ');
const placeText = place => place.file ? place.file + (place.line ? `:${place.line}` : '') : '';

const relatedList = finding => finding.related &&
    element('ul', {}, finding.related.map(related => element('li', {}, `${placeText(related)}: ${related.message}`)));

/** Draws where an output's bad elements lie. The outlined cell holds the element that the message names. */
function errorMap(finding) {
  const pattern = finding.pattern;
  if (!pattern?.map?.length || pattern.rows * pattern.columns <= 1) return null;
  const isFlat = pattern.rows === 1, width = pattern.map[0].length;
  const namedRow = Math.floor(pattern.row / pattern.rows_per_cell);
  const namedColumn = Math.floor(pattern.column / pattern.columns_per_cell);
  const cells = pattern.map.flatMap((digits, row) => [...digits].map((digit, column) => element('i', {
    class: row === namedRow && column === namedColumn && 'named',
    style: digit > 0 && `background: color-mix(in srgb, var(--fail) ${28 + 8 * digit}%, var(--line))`,
  })));
  const shape = isFlat ? `${pattern.columns} elements` : `${pattern.rows} rows × ${pattern.columns} columns`;
  const cell = isFlat ? pattern.columns_per_cell : `${pattern.rows_per_cell} × ${pattern.columns_per_cell}`;
  const named = isFlat ? `element ${pattern.column}` : `row ${pattern.row}, column ${pattern.column}`;
  return [
    element('p', {}, `Pattern: ${pattern.description}`),
    element('div', {
      class: 'error-map',
      role: 'img',
      'aria-label': `Map of ${finding.buffer}: ${pattern.description}`,
      style: `grid-template-columns: repeat(${width}, 1fr); max-width: ${Math.min(24 * width, 480)}px; ` +
          `aspect-ratio: ${Math.min(16, Math.max(1, pattern.columns / pattern.rows))}; min-height: ${
              pattern.map.length * 2}px`,
    },
        cells),
    faint(`${finding.buffer} has ${shape}, and a cell covers ${cell}. Red cells hold bad elements. The outline marks ${
        named}.`),
  ];
}

function kernelVerdict(run) {
  const having = verdict => run.results.filter(result => result.verdict === verdict).length;
  const failed = having('fail'), unknown = having('error'), passed = having('pass');
  const unchecked = run.results.filter(result => result.verdict === 'pass' && !result.reference).length;
  const findings = ['error', 'warning'].flatMap(
      severity => run.results.flatMap(
          result => result.findings.filter(finding => finding.severity === severity)
                        .map(finding => findingBox(severity, finding.kind, placeText(finding) || resultName(result),
                                 element('p', {}, finding.message), errorMap(finding), relatedList(finding),
                                 faint([`on ${result.target}`, finding.hint].filter(Boolean).join(' · '))))));
  const of = `of ${plural(run.results.length, 'test')}`;
  return {
    state: failed > 0               ? 'fail' :
        unknown > 0 || passed === 0 ? 'unknown' :
                                      'pass',
    findings,
    headline: failed > 0 ? `${failed} ${of} failed` :
        unknown > 0 ? `${unknown} ${of} gave no verdict` :
                      `${passed} ${of} passed`,
    detail: unchecked > 0 && `${unchecked} with no reference, so values were not checked`,
  };
}

function resultsTable(results) {
  const hasEstimates = results.some(result => result.estimate);
  return table(
      [
        'Kernel', 'Target', 'Device', 'Verdict', 'Median', '95% interval', 'Mode',
        ...hasEstimates ? ['Estimate', 'Limited by'] : []
      ],
      results.map(result => [resultName(result),
                      result.target,
                      result.device?.name,
                      {text: result.verdict, class: stateOf(result.verdict)},
                      result.timing ? duration(result.timing.median_ns) :
                                      {text: 'not timed', class: 'faint', title: result.no_timing_reason},
                      result.timing?.ci95_ns?.map(duration).join(' to '),
                      result.timing?.mode,
                      ...hasEstimates ? [estimateSummary(result.estimate), result.estimate?.bound_by] : [],
  ]),
      4);
}

function samplesCard(results) {
  const timed = results.filter(result => result.timing?.samples_ns?.length > 0).slice(0, 40);
  if (timed.length === 0) return null;
  const medians = timed.map(result => result.timing.median_ns),
        isWide = Math.max(...medians) > 20 * Math.min(...medians);
  return card('Samples', chart('Samples', 80 + 56 * timed.length, () => ({
    data: timed.map((result, i) => ({
      type: 'box',
      orientation: 'h',
      y0: i,
      x: result.timing.samples_ns.map(ns => ns / 1000),
      name: plain(resultName(result), 60),
      boxpoints: 'all',
      pointpos: 0,
      jitter: 0.7,
      marker: {size: 4, opacity: 0.6},
      line: {width: 1.2},
    })),
    layout: {
      showlegend: false,
      xaxis: {ticksuffix: ' µs', exponentformat: 'none', type: isWide ? 'log' : 'linear'},
      yaxis: {
        autorange: 'reversed',
        zeroline: false,
        tickvals: timed.map((_, i) => i),
        ticktext: timed.map(result => `${plain(resultName(result), 48)}<br>on ${plain(result.target, 24)}`)
      }
    },
  })));
}

/** The engine counts and a GPU times, so a point needs a result of each with the same sizes and launch. */
function kernelRooflines(results) {
  const counted = results.filter(result => result.verdict === 'pass' && result.counters?.flops > 0 &&
          result.counters.global_load_sectors + result.counters.global_store_sectors > 0);
  const problem = each => JSON.stringify([each?.scalars, each?.element_counts, each?.grid, each?.block]);
  const onGpus = groupBy(results.filter(result => result.timing), result => result.device.name);
  return [...onGpus].map(([device, timed]) => {
    const points = counted.map(result => {
      const twin = timed.find(each => resultName(each) === resultName(result) && result.cases.length > 0 &&
              problem(each.cases.findLast(one => one.timed)) === problem(result.cases[0]));
      const {flops, global_load_sectors: loads, global_store_sectors: stores} = result.counters;
      return {
        name: resultName(result),
        intensity: flops / (twin?.timing.buffer_bytes ?? 32 * (loads + stores)),
        rate: twin && flops / twin.timing.median_ns * 1e9
      };
    });
    const drawn = points.length > 0 && rooflineChart(points, device, timed[0].device.peak_bytes_per_s);
    const hint = faint(
        'A point on the roofline needs FLOPs counted at the timed size: give the sizes with --arg, and add --target cpu.');
    return !drawn ?
        hint :
        card(`Roofline on ${device}`,
            faint(
                'FLOPs are the CPU engine’s counts. A point has the bytes of its buffers; a line, of the sectors that it asked for.'),
            drawn, points.some(point => !point.rate) && hint);
  });
}

function annotatedSource(run, result, file) {
  const lines = new Map(result.launches.flatMap(
      launch => launch.lines.filter(line => line.file === file && line.line).map(line => [line.line, line.counters])));
  const findings =
      groupBy(result.findings.filter(finding => finding.file === file && finding.line), finding => finding.line);
  const texts = run.sources?.[file] ?? {}, wanted = [...lines.keys(), ...findings.keys()];
  const numbers = distinct([
    ...wanted, ...Object.keys(texts).map(Number).filter(number => wanted.some(line => Math.abs(line - number) <= 2))
  ]).sort((a, b) => a - b);
  const most = Math.max(1, ...[...lines.values()].map(counts => counts.warp_instructions));
  const each = (sectors, requests) => requests > 0 ? (sectors / requests).toFixed(1) : '';
  const some = value => value > 0 ? count(value) : '';
  const rows = numbers.flatMap(number => {
    const counts = lines.get(number) ?? {};
    return [
      [
        {text: String(number), class: 'faint'}, some(counts.warp_instructions),
        each(counts.global_load_sectors, counts.global_load_requests),
        each(counts.global_store_sectors, counts.global_store_requests),
        some(counts.shared_load_conflicts + counts.shared_store_conflicts), some(counts.divergent_branches), {
          text: texts[number] ?? '',
          style: `text-align: left; background: rgba(var(--heat), ${0.3 * (counts.warp_instructions ?? 0) / most})`
        }
      ],
      ...(findings.get(number) ?? []).map(finding => [...Array(6).fill(''), {
        text: `${finding.kind}: ${finding.message}`,
        class: finding.severity,
        style: 'text-align: left; white-space: normal; font: inherit'
      }]),
    ];
  });
  const heading = [
    'Line', 'Instructions', 'Sectors/load', 'Sectors/store', 'Conflicts', 'Divergent',
    {text: file, style: 'text-align: left'}
  ];
  const used = cells => cells.filter((_, i) => rows.some(row => row[i] !== ''));
  return element('div', {class: 'source'}, table(used(heading), rows.map(used), 0));
}

function hardwareTable(kernels) {
  const keys = distinct(kernels.flatMap(kernel => Object.keys(kernel).filter(key => typeof kernel[key] === 'number')));
  return table(['Hardware counter', ...kernels.map(kernel => kernel.name)],
      keys.map(key => [key.replaceAll('_', ' '), ...kernels.map(kernel => amount(kernel[key]))]), 1);
}

function resultDetails(run, result) {
  const files = distinct([
    ...result.launches.flatMap(launch => launch.lines), ...result.findings
  ].filter(place =>
               place.line).map(place => place.file));
  const resources = result.resources;
  return [
    faint(result.settings.map(setting => `--${setting.flag} ${setting.value}`).join(' ')),
    resources &&
        faint(`${resources.architecture}: ${resources.registers} registers, ${
                  size(resources.static_shared_bytes)} shared, ${size(resources.spill_store_bytes)} spilled` +
            (resources.occupancy ? `, ${percent(resources.occupancy)} occupancy` : '')),
    result.findings.filter(finding => !finding.line)
        .map(finding => element('p', {}, tag(finding.severity, finding.kind), finding.message)),
    files.map(file => annotatedSource(run, result, file)),
    estimateDetails(run, result),
    hardwareTable(result.hardware_counters?.kernels ?? []),
  ];
}

function renderKernels(run) {
  const opened = new Set([...run.results].sort((a, b) => (b.verdict === 'fail') - (a.verdict === 'fail')).slice(0, 4));
  return [
    card('Results', resultsTable(run.results)),
    samplesCard(run.results),
    kernelRooflines(run.results),
    run.results.map(
        result => folded([tag(stateOf(result.verdict), result.verdict), `${resultName(result)} on ${result.target}`],
            opened.has(result), () => resultDetails(run, result))),
  ];
}

sections.push({
  order: 30,
  applies: run => run.results?.[0]?.verdict && run.results[0].launches,
  verdict: kernelVerdict,
  render: renderKernels
});
