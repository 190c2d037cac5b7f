// Derives what the form shows from a student's record and edits. `--release` has the rules.
/* exported getAutoPoints, getFieldValue, isValidField, getTotal, listOpenItems, listConflicts */
/* exported getStatus, parseNumber */

/** @param {string} text NaN unless it is a number, with a decimal point or comma */
function parseNumber(text) {
  return /^[+-]?(\d+[.,]?\d*|[.,]\d+)$/.test(text.trim()) ? Number(text.replace(",", ".")) : NaN;
}

/** @param {number} value */
function roundPoints(value) {
  return Number(value.toFixed(6));
}

/**
 * Return the grader's points for a part as text, without the deductions that were withdrawn.
 * @param {PartRecord} part
 * @param {Edits} edits
 */
function getAutoPoints(part, edits) {
  const active = part.deductions.filter(({ key }) => edits[key] !== "withdrawn");
  if (active.length === part.deductions.length) return String(part.auto_points ?? "");
  const lostPoints = active.reduce((sum, { points }) => sum + points, 0);
  return String(roundPoints(Math.max(0, part.max_points - lostPoints)));
}

/**
 * @param {Student} student
 * @param {Edits} edits
 * @param {string} key
 */
function getFieldValue(student, edits, key) {
  const part = getRecord(student).parts[key];
  return edits[key] ?? (part ? getAutoPoints(part, edits) : "");
}

/**
 * @param {Student} student
 * @param {Edits} edits
 * @param {string} key A part's name, or "adjustment"
 */
function isValidField(student, edits, key) {
  const text = getFieldValue(student, edits, key);
  const part = getRecord(student).parts[key];
  if (!part) return !text.trim() || !Number.isNaN(parseNumber(text));
  return parseNumber(text) >= 0 && parseNumber(text) <= part.max_points;
}

/**
 * Return the total, or null until every field is valid.
 * @param {Student} student
 * @param {Edits} edits
 */
function getTotal(student, edits) {
  const keys = [...Object.keys(getRecord(student).parts), "adjustment"];
  if (!keys.every((key) => isValidField(student, edits, key))) return null;
  const values = keys.map((key) => parseNumber(getFieldValue(student, edits, key)) || 0);
  return roundPoints(values.reduce((sum, value) => sum + value));
}

/**
 * Return the review items that are not settled, by their button or by filling their fields.
 * @param {Student} student
 * @param {Edits} edits
 */
function listOpenItems(student, edits) {
  const { parts, review_items } = getRecord(student);
  /** @param {string} key */
  const isFilled = (key) =>
    getFieldValue(student, edits, key).trim() !== "" &&
    isValidField(student, edits, key) &&
    (parts[key]?.deductions ?? []).every((item) => !item.needs_confirmation || edits[item.key]);
  return review_items.filter(
    ({ key, settled_by }) => !edits[key] && !(settled_by.length && settled_by.every(isFilled)),
  );
}

/**
 * Return the stored edits that this page does not apply, and whose value it does not show.
 * @param {Student} student
 * @param {Edits} edits
 * @returns {Conflict[]}
 */
function listConflicts(student, edits) {
  const { parts } = getRecord(student);
  const deductionKeys = Object.values(parts).flatMap((part) => part.deductions.map((d) => d.key));
  const keys = [...Object.keys(parts), ...deductionKeys, "adjustment", "comment"];
  return listUnappliedEdits(student).flatMap(({ key, value, uploadId, firstSavedAt }) => {
    const shown = getFieldValue(student, edits, key).trim();
    const stored = (value ?? (parts[key] ? getAutoPoints(parts[key], edits) : "")).trim();
    const isSame = stored === shown || parseNumber(stored) === parseNumber(shown);
    // `--previous` joins the saved comments of two TAs.
    const isMerged = key === "comment" && firstSavedAt && stored && shown.includes(stored);
    if (!keys.includes(key) || isSame || isMerged) return [];
    const origin = uploadId === student.uploadId ? "version of the page" : "upload";
    const message =
      `${key.split(":")[0]}: the page has ${quoteValue(shown)}, but the browser has ` +
      `${quoteValue(stored)}, entered for another ${origin}`;
    return [{ key, message, pageValue: edits[key] ?? null, storedValue: value }];
  });
}

/** @param {string} value */
function quoteValue(value) {
  return value ? `"${value}"` : "nothing";
}

/** @param {Student} student */
function getStatus(student) {
  const edits = getEdits(student);
  const questions = [...listConflicts(student, edits), ...listOpenItems(student, edits)];
  if (questions.length) return "needs a person";
  return (getTotal(student, edits) ?? -1) < 0 ? "to mark" : "finished";
}
