// Only the chosen views are drawn, so that the others cost nothing.
function draw() {
  for (const select of document.querySelectorAll(".switch select")) {
    const views = select.closest(".switch").querySelectorAll(":scope > .option");
    views.forEach((view, index) => (view.hidden = index !== select.selectedIndex));
  }
  for (const plot of document.querySelectorAll(".plot")) {
    const width = plot.offsetWidth;
    if (width && width !== plot.layout?.width) {
      const { data, layout } = JSON.parse(plot.dataset.figure);
      Plotly.react(plot, data, { ...layout, width }, { displayModeBar: false });
    }
  }
}

for (const event of ["pageshow", "change", "resize"]) addEventListener(event, draw);
