// Draws each job's plots from the JSON in its section, when that section is first opened.
"use strict";

for (const holder of document.querySelectorAll(".plots")) {
  const section = holder.closest("details");
  const drawIfOpen = () => {
    if (holder.plots || (section && !section.open)) return;
    holder.plots = new JobPlots(holder, JSON.parse(holder.querySelector("script").textContent));
  };
  section?.addEventListener("toggle", drawIfOpen);
  drawIfOpen();
}

function openSection(hash) {
  const section = document.getElementById(hash.slice(1));
  if (section) section.open = true;
}
openSection(location.hash);
addEventListener("hashchange", () => openSection(location.hash));
// A second click on a link changes no hash.
addEventListener("click", (event) => event.target.hash && openSection(event.target.hash));
