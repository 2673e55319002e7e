const dark = matchMedia("screen and (prefers-color-scheme: dark)");
const touch = matchMedia("(pointer: coarse), (max-width: 600px)");

// A figure takes the page's colours. Under a finger it does not zoom, so that a swipe scrolls.
function fitted(layout, width) {
  const style = getComputedStyle(document.documentElement);
  const [card, ink, muted, line] = ["card", "ink", "muted", "line"].map((name) =>
    style.getPropertyValue(`--${name}`).trim(),
  );
  const axis = (own) => ({ ...own, gridcolor: line, fixedrange: touch.matches });
  return {
    ...layout,
    width,
    xaxis: axis(layout.xaxis),
    yaxis: axis(layout.yaxis),
    dragmode: touch.matches ? false : "zoom",
    paper_bgcolor: card,
    plot_bgcolor: card,
    font: { ...layout.font, color: muted },
    hoverlabel: { ...layout.hoverlabel, bgcolor: card, font: { color: ink } },
  };
}

// Only the chosen views are drawn, so that the others cost nothing.
function draw() {
  for (const select of document.querySelectorAll(".switch select")) {
    const views = select.closest(".switch").querySelectorAll(":scope > .option");
    views.forEach((view, index) => (view.hidden = index !== select.selectedIndex));
  }
  for (const plot of document.querySelectorAll(".plot")) {
    const width = plot.offsetWidth;
    const look = [width, dark.matches, touch.matches].join();
    if (width && look !== plot.dataset.look) {
      plot.dataset.look = look;
      const { data, layout } = JSON.parse(plot.dataset.figure);
      Plotly.react(plot, data, fitted(layout, width), { displayModeBar: false });
    }
  }
}

// A section that is opened under one setting is open under the others too.
function openAlike({ target }) {
  const title = (details) => details.querySelector("summary").textContent;
  if (!target.closest(".option") || target.closest(".option").hidden) return;
  for (const other of document.querySelectorAll(".option[hidden] details")) {
    if (title(other) === title(target)) other.open = target.open;
  }
}

for (const event of ["pageshow", "change", "resize"]) addEventListener(event, draw);
dark.addEventListener("change", draw);
addEventListener("toggle", openAlike, true);
