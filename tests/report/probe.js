// Runs before a page's own scripts. It notes what goes wrong, and measures what a reader sees.
window.faults = [];
addEventListener("error", (event) => faults.push(event.message || "load failed"), true);
addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));

window.probe = (() => {
  const shown = (root, selector) =>
    [...root.querySelectorAll(selector)].filter((each) => each.checkVisibility());
  const box = (element) => element.getBoundingClientRect();

  // How far two boxes overlap, across and down.
  const overlap = (a, b) => [
    Math.min(a.right, b.right) - Math.max(a.left, b.left),
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top),
  ];

  function isWithin(inner, outer) {
    const [across, down] = overlap(box(inner), box(outer));
    return across >= box(inner).width - 1 && down >= box(inner).height - 1;
  }

  // Labels that are cut off or run into each other, empty figures, and tables that are too wide.
  function unreadable() {
    const found = shown(document, "html, .scroll").filter((it) => it.scrollWidth > it.clientWidth);
    for (const plot of shown(document, ".plot")) {
      const labels = shown(plot, "text");
      const level = labels.filter((label) => !/rotate\((?!0)/.test(label.getAttribute("transform")));
      const collide = (a, b) => a !== b && Math.min(...overlap(box(a), box(b))) > 1;
      found.push(...labels.filter((label) => !isWithin(label, plot)));
      found.push(...level.filter((a) => level.some((b) => collide(a, b))));
      if (!plot.querySelector(".trace, .hm")) found.push(plot);
    }
    return found.map((each) => `${each.tagName}: ${each.textContent.trim().slice(0, 80)}`);
  }

  // The text of the tooltip in the figure of this mark, and whether all of it is in view.
  function tooltip(mark) {
    const plot = mark.closest(".plot");
    const tip = plot.querySelector(".hovertext text");
    return tip && [tip.textContent, isWithin(tip, plot)];
  }

  // The entry of the menu that a finger on its text would open, and whether all that text is in view.
  function menu() {
    const text = document.querySelector(".sticky output");
    const touched = document.elementFromPoint(box(text).x + 9, box(text).y + 9);
    return [touched.value, box(text).right <= innerWidth && text.scrollWidth <= text.clientWidth];
  }

  // The backgrounds of a section and of a figure, then text in each, and the best score's shade.
  function colours() {
    const style = (selector) => getComputedStyle(document.querySelector(selector));
    const { colorscale } = document.querySelector(".switch .switch .plot").layout.coloraxis;
    const grounds = ["section", ".main-svg"].map((selector) => style(selector).backgroundColor);
    return [...grounds, style("h2").color, style(".xtick text").fill, colorscale.at(-1)[1]];
  }

  return { unreadable, tooltip, menu, colours };
})();
