// The keyboard shortcuts. None uses Alt with a letter, which types a character on a Mac.
/* exported ALT_KEY, KEY_HINT, handleKey, focusFirstPending */

const ALT_KEY = /Mac|iP/.test(navigator.platform) ? "Option" : "Alt";
const KEY_HINT =
  `Enter: next field. → ←, then Enter: answer a question. ${ALT_KEY}+↓ ↑: next or previous student. ` +
  `${ALT_KEY}+Shift+↓: next unfinished. ${ALT_KEY}+Enter: the report, and back.`;

/** Return the fields and buttons that still need the TA's input. */
function listPendingControls() {
  return /** @type {HTMLElement[]} */ ([...document.querySelectorAll("main .pending")]);
}

/**
 * Focus a field, or a button's question, so that Enter presses only a button that the TA chose.
 * @param {HTMLElement} control
 */
function focusControl(control) {
  (control.closest("p") ?? control).focus();
}

function focusFirstPending() {
  focusControl(listPendingControls()[0] ?? getElement(".heading"));
}

/**
 * Focus the next pending control, or else the comment, or else go to the next student.
 * @param {Element} origin
 */
function advanceFrom(origin) {
  const controls = listPendingControls();
  const control =
    controls.find(
      (item) => origin.compareDocumentPosition(item) & Node.DOCUMENT_POSITION_FOLLOWING,
    ) ?? controls[0];
  const comment = getElement("main textarea");
  if (control) focusControl(control);
  else if (origin !== comment) comment.focus();
  else leaveStudent();
}

/**
 * Move the focus between the buttons of a question.
 * @param {HTMLElement} target
 * @param {number} step
 */
function moveWithinQuestion(target, step) {
  const buttons = [...(target.closest(".question")?.querySelectorAll("button") ?? [])];
  buttons[buttons.findIndex((button) => button === target) + step]?.focus();
}

/**
 * Return the action for a key, or undefined if the key keeps its default behaviour.
 * @param {KeyboardEvent} event
 */
function findAction(event) {
  const target = /** @type {HTMLElement} */ (event.target);
  const { key, altKey, shiftKey } = event;
  if ((event.ctrlKey || event.metaKey) && key.toLowerCase() === "s") return saveCsv;
  if (event.isComposing) return undefined;
  if (altKey && key === "ArrowDown") {
    return shiftKey ? () => navigateTo(findNextUnfinished()) : () => navigateBy(1);
  }
  if (altKey && key === "ArrowUp") return () => navigateBy(-1);
  if (altKey && key === "Enter") return toggleReport;
  if (key === "Escape" && target.closest(".pane")) return toggleReport;
  if (altKey || shiftKey) return undefined;
  if (["ArrowLeft", "ArrowRight"].includes(key) && target.closest(".question")) {
    return () => moveWithinQuestion(target, key === "ArrowRight" ? 1 : -1);
  }
  if (key !== "Enter" || !target.matches("input, textarea, .choice button, .question, .heading")) {
    return undefined;
  }
  return () => {
    if (event.repeat || target.matches(".question:has(.pending)")) return;
    if (target.matches("button") && target.ariaPressed !== "true") target.click();
    advanceFrom(target);
  };
}

/** @param {KeyboardEvent} event */
function handleKey(event) {
  const action = findAction(event);
  if (!action) return;
  event.preventDefault();
  action();
}
