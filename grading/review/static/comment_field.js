// The comment field, which offers the lines that the TA has written for other students.
/* exported createCommentField */

const MAX_SUGGESTIONS = 8;

/**
 * Return each comment line of the other students with its count, the most used first.
 * @param {Student} student
 */
function listUsedLines(student) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const other of CLASS.students.filter((candidate) => candidate !== student)) {
    const lines = (getEdits(other).comment ?? "").split("\n").map((line) => line.trim());
    for (const line of new Set(lines.filter(Boolean)))
      counts.set(line, (counts.get(line) ?? 0) + 1);
  }
  return [...counts].toSorted(([, first], [, second]) => second - first);
}

/**
 * @param {Student} student
 * @param {(text: string) => void} onChange
 */
function createCommentField(student, onChange) {
  const textarea = createElement("textarea", { name: "comment", rows: 3 });
  const list = createElement("ul", { className: "suggestions", role: "listbox" });
  /** @type {[string, number][]} */
  let usedLines = [];
  /** @type {string[]} */
  let suggestions = [];
  let selectedIndex = -1;

  /** List the used lines that contain every word of the comment's last line. */
  function updateSuggestions() {
    const lines = textarea.value.split("\n").map((line) => line.trim());
    const words = lines[lines.length - 1].toLowerCase().split(/\s+/);
    const matches = usedLines
      .filter(([line]) => !lines.includes(line))
      .filter(([line]) => words.every((word) => line.toLowerCase().includes(word)))
      .slice(0, MAX_SUGGESTIONS);
    suggestions = matches.map(([line]) => line);
    const items = matches.map(([line, count]) => {
      const usage = createElement(
        "small",
        {},
        ` (used ${count === 1 ? "once" : `${count} times`})`,
      );
      const item = createElement("li", { role: "option" }, line, usage);
      item.onmousedown = (event) => {
        event.preventDefault(); // keeps the focus in the comment
        insertLine(line);
      };
      return item;
    });
    list.replaceChildren(...items);
    selectSuggestion(-1);
  }

  /** @param {number} index -1 selects none */
  function selectSuggestion(index) {
    selectedIndex = index;
    for (const [itemIndex, item] of [...list.children].entries()) {
      item.ariaSelected = String(itemIndex === index);
    }
    list.children[index]?.scrollIntoView({ block: "nearest" });
  }

  /** @param {string} line Replaces the comment's last line */
  function insertLine(line) {
    textarea.setSelectionRange(textarea.value.lastIndexOf("\n") + 1, textarea.value.length);
    // Unlike an assignment to `value`, this can be undone. It fires the input event.
    document.execCommand("insertText", false, `${line}\n`);
  }

  textarea.onfocus = () => {
    usedLines = listUsedLines(student);
    updateSuggestions();
    list.scrollIntoView({ block: "nearest" });
  };
  textarea.oninput = () => {
    onChange(textarea.value);
    updateSuggestions();
  };
  textarea.onkeydown = (event) => {
    const isOnLastLine = !textarea.value.includes("\n", textarea.selectionEnd);
    if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey || event.isComposing)
      return;
    if (event.key === "ArrowDown" && isOnLastLine && suggestions.length) {
      selectSuggestion(Math.min(selectedIndex + 1, suggestions.length - 1));
    } else if (selectedIndex < 0) return;
    else if (event.key === "ArrowUp") selectSuggestion(selectedIndex - 1);
    else if (event.key === "Escape") selectSuggestion(-1);
    else if (event.key === "Enter") insertLine(suggestions[selectedIndex]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  };

  const title = createElement("b", {}, "Comment for the student");
  const hint = "Shift+Enter: new line. ↓ and Enter: reuse a line that you wrote before.";
  const element = createElement(
    "div",
    { className: "comment" },
    createElement("label", {}, title, textarea),
    createElement("small", { className: "muted" }, hint),
    list,
  );
  return { element, textarea };
}
