// A long table of regions: finding a region in it, and unfolding it for print.
"use strict";

addEventListener("DOMContentLoaded", () => {
  const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  const search = document.querySelector("#find-region");
  if (!search) return;
  const details = search.closest("section").querySelector("details");
  const rows = [...details.querySelectorAll("tbody tr")].map(
    (row) => [row, plain(row.firstElementChild.textContent)]);
  addEventListener("beforeprint", () => (details.open ||= "printed" in details.dataset));
  search.addEventListener("input", () => {
    const wanted = plain(search.value.trim());
    for (const [row, name] of rows) row.hidden = !name.includes(wanted);
    details.open = true;
  });
});
