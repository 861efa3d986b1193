// Shows only the listed cases that have the words in the box, and violate the chosen norm.
const filter = document.getElementById("filter");
const cases = [...document.querySelectorAll("details.case")];

function applyFilter() {
  const words = filter.elements.words.value.toLowerCase().split(/\s+/);
  const norm = filter.elements.norm.value;
  for (const listed of cases) {
    const text = listed.textContent.toLowerCase();
    const hasNorm = !norm || listed.dataset.norms.split(" ").includes(norm);
    listed.hidden = !(hasNorm && words.every((word) => text.includes(word)));
  }
  const shown = cases.filter((listed) => !listed.hidden).length;
  filter.elements.shown.value = `${shown} of the ${cases.length} listed`;
}

if (filter) {
  filter.hidden = false;
  filter.addEventListener("input", applyFilter);
  filter.addEventListener("submit", (event) => event.preventDefault());
}
