// Asks which value counts, where this browser has an edit that the page does not apply.
/* exported createConflictList */

/**
 * @param {Student} student
 * @param {(key: string, value: string | null) => void} onEdit
 */
function createConflictList(student, onEdit) {
  const element = createElement("div");
  /** @type {Map<string, { conflict: Conflict, paragraph: HTMLElement }>} By the edit's key */
  const questions = new Map();

  /** @param {Conflict} conflict */
  function createQuestion({ key, message, pageValue, storedValue }) {
    const choice = createElement(
      "span",
      { className: "choice" },
      createButton("Keep the page's", () => onEdit(key, pageValue)),
      createButton("Use the browser's", () => onEdit(key, storedValue)),
    );
    return createElement("p", { className: "question", tabIndex: -1 }, `${message}. `, choice);
  }

  /**
   * Add each new conflict. A resolved one stays, so that the choice can be changed.
   * @param {Edits} edits
   */
  function update(edits) {
    const conflicts = listConflicts(student, edits);
    for (const conflict of conflicts) {
      const existing = questions.get(conflict.key);
      if (existing?.conflict.message === conflict.message) continue;
      existing?.paragraph.remove();
      const paragraph = element.appendChild(createQuestion(conflict));
      questions.set(conflict.key, { conflict, paragraph });
    }
    for (const [key, { conflict, paragraph }] of questions) {
      const isOpen = conflicts.some((item) => item.key === key);
      const value = edits[key] ?? null;
      const [keepButton, useButton] = paragraph.querySelectorAll("button");
      keepButton.classList.toggle("pending", isOpen);
      keepButton.ariaPressed = String(!isOpen && value === conflict.pageValue);
      useButton.ariaPressed = String(!isOpen && value === conflict.storedValue);
    }
  }
  return { element, update };
}
