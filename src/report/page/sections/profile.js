// A profiled program: its memory over time, and each tool's charts and tables.
'use strict';

const keyTitle = key => key.replace(/_(bytes|ns)$/, '').replace(/_per_s$/, '/s').replaceAll('_', ' ');

function datumText(key, value) {
  if (Array.isArray(value)) return value.join(' ');
  if (typeof value !== 'number') return value;
  if (key.endsWith('_bytes')) return size(value);
  if (key.endsWith('_ns')) return duration(value);
  if (key.endsWith('_share')) return percent(value);
  if (key.endsWith('_per_s')) return amount(value, key.includes('bytes') ? 'B/s' : 'FLOP/s');
  return count(Number.isInteger(value) ? value : Number(value.toPrecision(4)));
}

const frameText = frame => `${frame.function ?? '?'}  ${frame.file ? `${frame.file}:${frame.line}` : frame.module}`;

/** A place opens to its stack. */
function placeCell(run, row) {
  const frames = run.stacks[row.stack];
  return frames ? element('details', {}, element('summary', {}, row.place ?? 'stack'),
                      element('pre', {}, frames.map(frameText).join('\n'))) :
                  row.place;
}

function dataTable(run, rows) {
  const isShown = key => key !== 'stack' && rows.some(row => row[key] !== null) &&
      rows.every(row => !Array.isArray(row[key]) || row[key].length <= 16);
  const keys = Object.keys(rows[0]).filter(isShown);
  const firstNumber = keys.findIndex(key => rows.some(row => typeof row[key] === 'number'));
  return table(keys.map(keyTitle),
      rows.map(row => keys.map(key => key === 'place' ? placeCell(run, row) : datumText(key, row[key]))),
      firstNumber < 0 ? Infinity : firstNumber);
}

function memoryChart(run) {
  const points = run.memory_over_time ?? [];
  const levels =
      ['allocated_bytes', 'tensor_bytes', 'host_tensor_bytes'].filter(key => points.some(point => point[key]));
  return levels.length > 0 && card('Memory over time', chart('Memory over time', 260, () => ({
    data: levels.map(key => ({
      name: keyTitle(key),
      mode: 'lines',
      line: {shape: 'hv'},
      fill: 'tozeroy',
      hoverinfo: 'text',
      x: points.map(point => point.change),
      y: points.map(point => point[key]),
      text: points.map(point => `${size(point[key])} after ${count(point.step)} launches and copies`),
    })),
    layout:
        {showlegend: true, xaxis: {title: 'Allocations and releases'}, yaxis: {title: 'Bytes', rangemode: 'tozero'}},
  })));
}

function heatChart(name, grid, unit, xTitle) {
  return chart(name, Math.min(520, 130 + 22 * grid.y.length), () => ({
    data: [{
      type: 'heatmap',
      ...grid,
      y: grid.y.map(label => plain(label, 48)),
      zmin: 0,
      colorscale: [[0, themeColour('page')], [0.001, '#c6dbf7'], [0.5, palette[0]], [1, palette[4]]],
      colorbar: {title: {text: unit}, thickness: 12},
      hovertemplate: `%{y}, %{x}: %{z} ${unit}<extra></extra>`,
    }],
    layout: {
      xaxis: {title: xTitle, showgrid: false, zeroline: false},
      yaxis: {type: 'category', autorange: 'reversed', showgrid: false}
    },
  }));
}

/** One chart at a time, chosen by a dropdown. */
function chosenChart(label, groups, draw) {
  if (groups.size === 0) return null;
  const choice = dropdown(label, [...groups.keys()], () => shown.refresh());
  const shown = panel(() => draw(groups.get(choice.value)));
  return [controls(choice), shown];
}

const pieceLabel = piece => `${piece.buffer} + ${count(piece.offset_bytes)}`;

const toolCharts = {
  heatmap:
      result =>
          chosenChart('Buffer', groupBy(result.sectors, row => `${row.kernel}: ${row.buffer}`),
              sectors => heatChart('Heat map', {
                x: sectors.map(row => row.offset_bytes),
                y: [...sectors[0].warps_by_word.map((_, word) => `word ${word}`), 'sector'],
                z: [
                  ...sectors[0].warps_by_word.map((_, word) => sectors.map(row => row.warps_by_word[word])),
                  sectors.map(row => row.warps)
                ],
              },
                  'warps', 'Offset of the sector')),
  time_hotness: result => {
    const pieces =
        result.pieces.slice(0, 40).sort((a, b) => pieceLabel(a).localeCompare(pieceLabel(b), 'en', {numeric: true}));
    return pieces.length > 0 &&
        heatChart('Hotness over time', {
          x: pieces[0].accesses_by_period.map((_, period) => period * result.launches_a_period + 1),
          y: pieces.map(pieceLabel),
          z: pieces.map(piece => piece.accesses_by_period),
        },
            'accesses', 'Probed launch');
  },
  hot_analysis: result => {
    const buffers = [...groupBy(result.pieces, piece => piece.buffer)].slice(0, 20);
    const offsets = distinct(result.pieces.map(piece => piece.offset_bytes)).sort((a, b) => a - b);
    const heat = pieces => new Map(pieces.map(piece => [piece.offset_bytes, piece.accesses]));
    return buffers.length > 0 &&
        heatChart('Hot memory', {
          x: offsets,
          y: buffers.map(([buffer]) => buffer),
          z: buffers.map(([, pieces]) => heat(pieces)).map(known => offsets.map(offset => known.get(offset) ?? null)),
        },
            'accesses', 'Offset');
  },
  block_divergence: result => chosenChart(
      'Kernel', groupBy(result.kernels, kernel => kernel.name), ([kernel]) => chart('Accesses by block', 240, () => ({
        data: ['reads', 'writes'].map(name => ({name, type: 'bar', y: kernel[`${name}_by_block`]})),
        layout: {barmode: 'stack', showlegend: true, xaxis: {title: 'Block'}, yaxis: {title: 'Accesses'}},
      }))),
  roofline: (result, run) => rooflineChart(
      result.kernels.filter(kernel => kernel.flops_per_byte > 0)
          .map(kernel => ({name: kernel.name, intensity: kernel.flops_per_byte, rate: kernel.flops_per_s})),
      run.device.name, result.peak_bytes_per_s),
};

function toolCard(run, name) {
  const result = run.tools[name], entries = Object.entries(result), most = 200;
  const isTable = value => Array.isArray(value) && value[0]?.constructor === Object;
  const figures = entries.filter(([, value]) => value !== null && typeof value !== 'object');
  const tables = entries.filter(([, value]) => isTable(value));
  return card(name, faint(figures.map(([key, value]) => `${keyTitle(key)} ${datumText(key, value)}`).join(' · ')),
      Object.hasOwn(toolCharts, name) && toolCharts[name](result, run), tables.map(([key, rows], i) => {
        const all = rows.length + (result.rows_left_out?.[key] ?? 0);
        return element('details', {open: i === 0 && rows.length <= 30},
            element('summary', {}, `${keyTitle(key)} (${all > most ? `the first ${most} of ` : ''}${count(all)})`),
            dataTable(run, rows.slice(0, most)));
      }),
      Object.entries(result.not_measured ?? {}).map(([key, reason]) => faint(`${keyTitle(key)}: ${reason}`)),
      result.files && faint(`With the run: ${result.files.join(', ')}`));
}

sections.push({
  order: 20,
  applies: run => run.backends,
  verdict: run => ({
    state: run.findings.some(finding => finding.kind === 'unsupported') ? 'unknown' :
        run.findings.some(finding => finding.severity === 'error')      ? 'fail' :
                                                                          'info',
    headline: run.launches === null ?
        'The program did not finish' :
        `${count(run.launches)} ${run.launches === 1 ? 'launch' : 'launches'}, with a peak of ${size(run.peak_bytes)}`,
    detail: run.device.name,
    findings:
        run.findings.map(finding => findingBox(finding.severity, finding.kind, finding.message, faint(finding.hint))),
  }),
  render: run => [memoryChart(run), Object.keys(run.tools).map(name => guarded(() => toolCard(run, name)))],
});
