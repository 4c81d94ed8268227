// The dialog that starts a model. Its fields are the options of `orrery submit`.
import { post } from "./api.js";
import { $, setText } from "./dom.js";

// Values that show each model well.
const CLUSTER = { "t-end": 10, dt: "", softening: 0.02 };
const COLLAPSE = { "t-end": 4, dt: 0.005, softening: 0.02, "virial-ratio": 0.1 };
const SUGGESTED = {
  "two-galaxies": { "t-end": 40, dt: 0.05, softening: 0.04 },
  galaxy: { "t-end": 20, dt: 0.05, softening: 0.03 },
  sphere: COLLAPSE,
  cube: { ...COLLAPSE, "t-end": 2, dt: 0.0025 },
};

export function offerNewModels(started) {
  const form = $("form");
  const suggest = () => {
    const values = SUGGESTED[form.elements.model.value] ?? CLUSTER;
    for (const [name, value] of Object.entries(values)) form.elements[name].value = value;
    const ratio = form.elements["virial-ratio"];
    ratio.disabled = ratio.parentElement.hidden = !("virial-ratio" in values);
  };
  suggest();
  form.elements.model.onchange = suggest;
  $("new").onclick = () => $("dialog").showModal();
  $("close").onclick = () => $("dialog").close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    setText($("objection"), "");
    $("start").disabled = true;
    try {
      started(
        await post(
          "jobs",
          [...new FormData(form)].filter(([, text]) => text.trim()),
        ),
      );
      $("dialog").close();
    } catch (error) {
      setText($("objection"), error.message);
    }
    $("start").disabled = false;
  };
}
