// A figure is drawn when it first gets a size, so hidden ones cost nothing.
const sizes = new ResizeObserver((changes) => {
  for (const { target: plot, contentRect: { width } } of changes) {
    if (!width) continue;
    if (plot.layout) {
      Plotly.relayout(plot, { width });
    } else {
      const { data, layout } = JSON.parse(plot.dataset.figure);
      Plotly.newPlot(plot, data, { ...layout, width }, { displayModeBar: false });
    }
  }
});
document.querySelectorAll(".plot").forEach((plot) => sizes.observe(plot));

for (const select of document.querySelectorAll(".switch select")) {
  const views = select.closest(".switch").querySelectorAll(":scope > .option");
  const show = () => views.forEach((view, index) => (view.hidden = index !== select.selectedIndex));
  select.addEventListener("change", show);
  addEventListener("pageshow", show); // a browser may restore an earlier choice
}
