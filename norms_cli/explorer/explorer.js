// The page keeps the state, and the server turns it into HTML. See state.py for the fields.
const controls = document.getElementById("controls");
const results = document.getElementById("results");
const POLL_MS = 300; // between looks at whether a file has been saved
const FIX_DELAY_MS = 250; // a search for fixes is slow, so it waits for a pause in the typing

let state = {};
let inputs = []; // their names, in the order of the controls
let version = null; // of the files that the page shows
let requests = Promise.resolve(); // each waits for the one before
let latest = 0; // the number of the latest request
let fixTimer;

async function ask(path, body) {
  const options = body && { method: "POST", body: JSON.stringify(body) };
  try {
    const answer = await (await fetch(path, options)).json();
    document.getElementById("offline").hidden = true;
    return answer;
  } catch (error) {
    document.getElementById("offline").hidden = false;
    throw error;
  }
}

// Send an action; or an `edit` of the state, which comes from a `control` that may be in use.
function update({ action = "", value = "", edit = null, control = null }) {
  const number = ++latest;
  const send = async () => {
    edit?.();
    const keepsControls = control?.isConnected;
    if (keepsControls && number !== latest) return; // the next request will show this edit too
    const view = await ask("view", { state, version, action, value });
    if (!keepsControls || view.version !== version) showControls(view.controls);
    ({ state, inputs, version } = view);
    results.innerHTML = view.results;
    clearTimeout(fixTimer);
    fixTimer = setTimeout(() => showFixes().catch(console.error), FIX_DELAY_MS);
  };
  requests = requests.then(send).catch(console.error);
}

// The keyboard's focus goes back to the control that had it.
function showControls(html) {
  const { name, textContent, dataset } = document.activeElement;
  const hadFocus = controls.contains(document.activeElement);
  controls.innerHTML = html;
  const isSame = (control) =>
    control.name === name && control.textContent === textContent && control.dataset.input === dataset.input;
  if (hadFocus) [...controls.querySelectorAll("input, select, button")].find(isSame)?.focus();
}

async function showFixes() {
  const place = document.getElementById("fixes");
  if (place) place.innerHTML = await ask("fixes", state);
}

document.addEventListener("input", ({ target }) => {
  const text = target.type === "checkbox" ? String(target.checked) : target.value;
  const name = inputs[target.dataset.input];
  if (name !== undefined) {
    update({ edit: () => (state.steps[state.place][name] = text), control: target });
  } else if (target.id === "gap") {
    update({ edit: () => (state.gap = text), control: target });
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.name) update({ action: target.name, value: target.value });
});

document.addEventListener("click", ({ target }) => {
  if (target.id === "copy") {
    navigator.clipboard.writeText(document.getElementById("test").textContent);
    target.textContent = "Copied";
  } else if (target.matches("button[name]")) {
    update({ action: target.name, value: target.value });
  }
});

async function watchFiles() {
  try {
    await requests;
    if ((await ask("version")) !== version) update({});
  } catch {
    // `ask` has said so on the page, and the server may come back.
  }
  setTimeout(watchFiles, POLL_MS);
}

watchFiles();
