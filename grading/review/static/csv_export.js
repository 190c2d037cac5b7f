// Saves the class's rows, with the TA's edits, as the CSV that `grade.py` reads.
/* exported downloadCsv */

/** @param {Student} student */
function buildRow(student) {
  const edits = getEdits(student);
  const record = structuredClone(getRecord(student));
  const cells = { ...student.cells };
  for (const key of [...Object.keys(record.parts), "adjustment", "comment"]) {
    cells[key] = escapeFormula(getFieldValue(student, edits, key).trim());
  }
  const deductions = Object.values(record.parts).flatMap((part) => part.deductions);
  const decisions = deductions.filter(({ key }) => edits[key]).map(({ key }) => [key, edits[key]]);
  record.decisions = Object.fromEntries(decisions);
  record.total = getTotal(student, edits);
  const questions = [...listOpenItems(student, edits), ...listConflicts(student, edits)];
  cells.total = String(record.total ?? "");
  cells.to_check = escapeFormula(questions.map(({ message }) => message).join(". "));
  cells.record = encodeAsciiJson(record);
  return CLASS.columns.map((column) => cells[column]);
}

/** @param {string} text Gets an apostrophe if a spreadsheet would evaluate it */
function escapeFormula(text) {
  return /^\s*[=+@-]/.test(text) && Number.isNaN(parseNumber(text)) ? `'${text}` : text;
}

/**
 * Return JSON that no spreadsheet's choice of encoding can change.
 * @param {unknown} value
 */
function encodeAsciiJson(value) {
  return JSON.stringify(value).replace(
    /[\u007f-\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/** @param {string} cell */
function quoteCell(cell) {
  return /[",\r\n]/.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

function downloadCsv() {
  const rows = [CLASS.columns, ...CLASS.students.map(buildRow)];
  const text = rows.map((row) => `${row.map(quoteCell).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  createElement("a", { href, download: "reviewed.csv" }).click();
  CLASS.students.forEach(markEditsSaved);
}
