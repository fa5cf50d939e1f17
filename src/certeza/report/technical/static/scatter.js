// A point for each area, as [x, y, label], against the diagonal or the band from -2 to 2.
"use strict";

charts.builders.scatter = ({ points, units, titles, line }) => {
  const { colour } = charts;
  const { field, valueAxis, layer } = plots;
  const [x, y] = ["x", "y"].map((name, at) => field(name, {
    axis: valueAxis(units[at], { title: titles[at], titleColor: colour.muted, titleFontWeight: 400,
      tickCount: 4, grid: true }),
    scale: { zero: false, nice: false, padding: 8 },
  }));
  const values = points.flatMap((point) => point.slice(0, 2));
  const ends = [Math.min(...values), Math.max(...values)];
  const dashed = { color: colour.ink, strokeWidth: 1, strokeDash: [4, 3] };
  const many = points.length > 500;
  return {
    spec: {
      layer: [
        layer("areas", { type: "circle", color: colour.green, size: many ? 8 : 30, opacity: 0.65 },
          { x, y, tooltip: { field: "label" } }),
        layer("diagonal", { type: "line", ...dashed }, { x, y }),
        layer("band", { type: "rule", ...dashed }, { y }),
      ],
    },
    data: {
      areas: points.map(([x, y, label]) => ({ x, y, label })),
      diagonal: line === "diagonal" ? ends.map((end) => ({ x: end, y: end })) : [],
      band: line === "band" ? [{ y: -2 }, { y: 2 }] : [],
    },
    renderer: many ? "canvas" : "svg",
  };
};
