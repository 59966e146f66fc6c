// The cost model's estimates: what limits a kernel, and which lines use each resource.
'use strict';

/** Resources and lines below this share are left out. */
const leastEstimateShare = 0.02;

const estimateSummary = estimate => estimate && `${duration(estimate.time_ns)} on the ${estimate.gpu}`;

function resourceTable(run, kernel) {
  const resources = Object.entries(kernel.resources_ns)
                        .filter(([, ns]) => ns >= leastEstimateShare * kernel.time_ns)
                        .sort((a, b) => b[1] - a[1]);
  const shareCell = share =>
      share >= leastEstimateShare ? {text: percent(share), style: `background: rgba(var(--heat), ${0.3 * share})`} : '';
  const source = text => ({text: text ?? '', style: 'text-align: left'});
  const lines =
      kernel.lines.map(line => [line, resources.map(([name, ns]) => shareCell((line.resources_ns[name] ?? 0) / ns))])
          .filter(([, cells]) => cells.some(Boolean))
          .map(([line, cells]) => [{text: placeText(line).split('/').pop(), class: 'faint'}, ...cells,
                   source(run.sources?.[line.file]?.[line.line])]);
  return element('div', {class: 'source'},
      table(['Resource', ...resources.map(([name]) => name), ''],
          [['Time alone', ...resources.map(([, ns]) => duration(ns)), ''], ...lines], 1));
}

function estimateDetails(run, result) {
  const estimate = result.estimate;
  if (!estimate) return null;
  const sizes = Object.entries(estimate.scalars ?? {}).map(([name, value]) => `${name}=${value}`).join(' ');
  const sample =
      result.sampled && `, from ${count(result.sampled.blocks_run)} of ${count(result.sampled.blocks)} blocks`;
  return [
    element('p', {},
        `Estimate, not a measurement: ${estimateSummary(estimate)}${sizes && ` at ${sizes}`}, limited by ${
            estimate.bound_by}${sample ?? ''}.`),
    estimate.kernels.map(
        kernel => [estimate.kernels.length + estimate.copies.count > 1 &&
                faint(`${kernel.kernel}: ${duration(kernel.time_ns)} in ${count(kernel.calls)} launches`),
            resourceTable(run, kernel)]),
    estimate.copies.count > 0 && faint(`Copies and memsets: ${duration(estimate.copies.time_ns)}`),
  ];
}
