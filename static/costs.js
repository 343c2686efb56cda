// Adding and removing the cost editor's rows. The server ignores a row that sends nothing.

const editor = document.getElementById("editor");
const whatIf = document.getElementById("what-if");

function addRow(prefix) {
  const total = editor.elements[`${prefix}-TOTAL_FORMS`];
  const rows = document.getElementById(`${prefix}-rows`);
  const blank = document.getElementById(`${prefix}-template`).innerHTML;
  rows.insertAdjacentHTML("beforeend", blank.replaceAll("__prefix__", total.value++));
  rows.lastElementChild.querySelector("input").focus();
}

function removeRow(row) {
  row.closest("[tabindex]").focus();
  row.remove();
  editor.dispatchEvent(new Event("input"));
}

editor.addEventListener("click", ({ target }) => {
  if (target.matches("[data-add-row]")) addRow(target.dataset.addRow);
  if (target.matches("[data-remove-row]")) removeRow(target.closest("tr"));
});

// An estimate left standing would be taken for that of the new figures.
for (const failure of ["htmx:responseError", "htmx:sendError"]) {
  whatIf.addEventListener(failure, () => {
    whatIf.replaceChildren(document.getElementById("what-if-failed").content.cloneNode(true));
  });
}
