// Keeps the TA's edits in the browser, by student, for every version of the page. A page never
// changes an edit that it does not apply, so two tabs cannot remove each other's edits.
/* exported getRecord, getEdits, setEdit, listUnappliedEdits, hasUnsavedEdits */
/* exported markEditsSaved, isStorageAvailable */

/** @type {Map<string, string>} Used when localStorage is not available */
const fallbackStorage = new Map();
let isStorageAvailable = true;

/** @param {Student} student */
function getRecord(student) {
  student.record ??= JSON.parse(student.cells.record);
  return /** @type {GradingRecord} */ (student.record);
}

/**
 * @param {Student} student
 * @returns {StoredEdit[]} The oldest first
 */
function readStoredEdits({ storageId }) {
  let text = fallbackStorage.get(storageId);
  try {
    text ??= localStorage.getItem(`edits:${storageId}`) ?? undefined;
  } catch {
    isStorageAvailable = false;
  }
  return JSON.parse(text ?? "[]");
}

/**
 * @param {Student} student
 * @param {StoredEdit[]} storedEdits
 */
function writeStoredEdits({ storageId }, storedEdits) {
  const text = JSON.stringify(storedEdits);
  try {
    localStorage.setItem(`edits:${storageId}`, text);
    fallbackStorage.delete(storageId);
  } catch {
    isStorageAvailable = false;
    fallbackStorage.set(storageId, text);
  }
}

/**
 * Return what an edit of `key` on this page replaces: the carried value, under a part's maximum.
 * @param {Student} student
 * @param {string} key
 */
function getBaseline(student, key) {
  return JSON.stringify([student.carriedEdits[key], getRecord(student).parts[key]?.max_points]);
}

/**
 * Return true if `edit` was made for the upload and the carried value that this page has.
 * @param {Student} student
 * @param {StoredEdit} edit
 */
function hasSameBaseline(student, edit) {
  return edit.uploadId === student.uploadId && edit.baseline === getBaseline(student, edit.key);
}

/** @param {StoredEdit} edit */
function wasSavedBeforePageCreation({ pageCreatedAt, firstSavedAt }) {
  return pageCreatedAt !== CLASS.createdAt && (firstSavedAt ?? Infinity) < CLASS.createdAt;
}

/**
 * Return true if this page applies `edit`. If `--previous` could have carried it and did not, it
 * may have been undone in the CSV, so it is not applied.
 * @param {Student} student
 * @param {StoredEdit} edit
 */
function isApplicable(student, edit) {
  const mayBeUndone = getRecord(student).revision > 0 && wasSavedBeforePageCreation(edit);
  return hasSameBaseline(student, edit) && !mayBeUndone;
}

/**
 * Return the edits that `--previous` carried in, updated by the applicable edits in this browser.
 * @param {Student} student
 * @returns {Edits}
 */
function getEdits(student) {
  const edits = { ...student.carriedEdits };
  for (const edit of readStoredEdits(student)) {
    if (!isApplicable(student, edit)) continue;
    if (edit.value === null) delete edits[edit.key];
    else edits[edit.key] = edit.value;
  }
  return edits;
}

/**
 * Return the latest edit of each key, if this page does not apply it.
 * @param {Student} student
 */
function listUnappliedEdits(student) {
  const latestEdits = new Map(readStoredEdits(student).map((edit) => [edit.key, edit]));
  return [...latestEdits.values()].filter((edit) => !isApplicable(student, edit));
}

/**
 * @param {Student} student
 * @param {string} key
 * @param {string | null} value Null undoes the edit.
 */
function setEdit(student, key, value) {
  const storedEdits = readStoredEdits(student).filter(
    (edit) => edit.key !== key || !hasSameBaseline(student, edit),
  );
  storedEdits.push({
    key,
    value,
    uploadId: student.uploadId,
    baseline: getBaseline(student, key),
    pageCreatedAt: CLASS.createdAt,
    firstSavedAt: null,
    savedByPages: [],
  });
  writeStoredEdits(student, storedEdits);
}

/**
 * @param {Student} student
 * @param {StoredEdit} edit
 */
function isUnsaved(student, edit) {
  const isSaved = edit.savedByPages.includes(CLASS.createdAt) || wasSavedBeforePageCreation(edit);
  return !isSaved && isApplicable(student, edit);
}

/** @param {Student} student */
function hasUnsavedEdits(student) {
  return readStoredEdits(student).some((edit) => isUnsaved(student, edit));
}

/** @param {Student} student */
function markEditsSaved(student) {
  const storedEdits = readStoredEdits(student);
  const unsavedEdits = storedEdits.filter((edit) => isUnsaved(student, edit));
  for (const edit of unsavedEdits) {
    edit.firstSavedAt ??= Math.max(Date.now(), CLASS.createdAt); // the clocks may differ
    edit.savedByPages.push(CLASS.createdAt);
  }
  if (unsavedEdits.length) writeStoredEdits(student, storedEdits);
}
