// Keeps the page up to date. The chosen job is in the address, as #job=ID.
import { get, jobPath, post, takeToken } from "./api.js";
import { $, setText, sleep } from "./dom.js";
import { isFinished, title } from "./format.js";
import { Frames } from "./frames.js";
import { offerNewModels } from "./new_model.js";
import { showDetails, showDevices, showJobs } from "./panels.js";
import { Stage } from "./stage.js";

const PAGE_OF_JOBS = 50;

const stage = new Stage();
let server = null;
let jobs = [];
let limit = PAGE_OF_JOBS;
let visit = { id: null }; // A new object each time that a job is chosen.

function choose(id) {
  location.replace(`#${new URLSearchParams({ job: id })}`);
}

function showJob(job) {
  showDetails(job);
  document.title = job ? `${title(job)} · Orrery` : "Orrery";
  jobs = jobs.map((listed) => (listed.id === job?.id ? job : listed));
  showJobs(jobs, visit.id);
}

// Follows a job for as long as it is chosen. Even a finished one may be continued or deleted.
async function follow(mine) {
  let frames = null;
  while (visit === mine) {
    let pause = 1000;
    let trouble = "";
    try {
      server ??= await get("server");
      const job = await get(jobPath(mine.id));
      if (visit !== mine) return;
      frames ??= new Frames(job, server.most_points);
      showJob(job);
      stage.show(job, frames);
      if (!isFinished(job)) pause = 200;
      if (frames.history.length < job.frame_count) {
        await frames.extendHistory();
        if (visit === mine) stage.show(job, frames);
        if (frames.history.length < job.frame_count) pause = 20;
      }
    } catch (error) {
      if (visit !== mine) return;
      if (error.status === 404) {
        showJob(null);
        return stage.showNothing(error.message);
      }
      trouble = error.message;
    }
    mine.trouble = trouble;
    await rest(pause);
  }
}

// A tab that is not seen asks for nothing.
async function rest(milliseconds) {
  await sleep(milliseconds);
  await new Promise(requestAnimationFrame);
}

function readAddress() {
  takeToken();
  const id = new URLSearchParams(location.hash.slice(1)).get("job");
  visit = { id };
  setText($("refusal"), "");
  showJobs(jobs, id);
  stage.showNothing("");
  if (id) follow(visit);
  else showJob(null);
}

async function refreshLists() {
  try {
    server ??= await get("server");
    setText($("server"), server.address || "private server");
    const [listed, pool] = await Promise.all([get(`jobs?limit=${limit}`), get("devices")]);
    jobs = listed.jobs;
    showJobs(jobs, visit.id);
    showDevices(pool.devices);
    $("older").hidden = jobs.length < limit;
    setText($("trouble"), visit.trouble ?? "");
    if (visit.id) return;
    if (jobs.length > 0) choose((jobs.find((job) => job.state === "RUNNING") ?? jobs[0]).id);
    else stage.showNothing("No jobs yet. Start one with New model.");
  } catch (error) {
    setText($("trouble"), error.message);
  }
}

for (const action of ["pause", "resume", "cancel"]) {
  $(action).onclick = async () => {
    const { id } = visit;
    if (action === "cancel" && !confirm("Cancel this job? It keeps its frames, but cannot go on."))
      return;
    setText($("refusal"), "");
    await post(`${jobPath(id)}/${action}`).catch((error) => setText($("refusal"), error.message));
  };
}
$("older").onclick = () => {
  limit += PAGE_OF_JOBS;
  refreshLists();
};
offerNewModels((job) => {
  choose(job.id);
  refreshLists();
});
addEventListener("hashchange", readAddress);
readAddress();
for (;;) {
  await refreshLists();
  await rest(1000);
}
