// The form in which one student's marks are entered.
/* exported MarksForm */

class MarksForm {
  /** @type {((edits: Edits, openItems: ReviewItem[]) => void)[]} One for each control */
  #updaters = [];

  /**
   * @param {Student} student
   * @param {Submission} submission
   * @param {FileViewer} viewer
   * @param {() => void} onChange
   */
  constructor(student, submission, viewer, onChange) {
    this.student = student;
    this.record = getRecord(student);
    this.submission = submission;
    this.viewer = viewer;
    this.onChange = onChange;
    this.total = this.#createTotal();
    const adjustment = this.#createNumberField("adjustment", "such as -10 for late work, or 0");
    const buttonItems = this.record.review_items.filter((item) => !item.settled_by.length);
    this.element = createElement(
      "div",
      { className: "marks" },
      ...this.#createNotes(),
      this.#createConflictList(),
      ...buttonItems.map((item) => this.#createQuestion(item)),
      ...Object.keys(this.record.parts).map((name) => this.#createPartSection(name)),
      createElement("section", {}, adjustment),
      this.#createComment(),
    );
    this.refresh();
  }

  /** Update every control from the stored edits. */
  refresh() {
    const edits = getEdits(this.student);
    const openItems = listOpenItems(this.student, edits);
    for (const update of this.#updaters) update(edits, openItems);
  }

  /**
   * @param {string} key
   * @param {string | null} value
   */
  #edit(key, value) {
    setEdit(this.student, key, value);
    this.refresh();
    this.onChange();
  }

  #createNotes() {
    const { submission, record, student, viewer } = this;
    const notes = [...submission.notes];
    if (record.is_copy)
      notes.push(`a copy of ${record.submission}'s row, whose empty cells follow that row`);
    if (student.carriedEdits.notes) notes.push(student.carriedEdits.notes);
    const showChanges = createButton("Show the differences", viewer.showNumbers, "link");
    return [
      ...notes.map((note) => createElement("p", {}, `Note: ${note}`)),
      submission.changes.length > 0 &&
        createElement("p", {}, "Supplied files were changed.", showChanges),
    ];
  }

  #createConflictList() {
    const list = createConflictList(this.student, (key, value) => this.#edit(key, value));
    this.#updaters.push(list.update);
    return list.element;
  }

  /** @param {ReviewItem} item */
  #createQuestion({ key, message }) {
    const choice = this.#createChoice(key, { settled: "Settled" }, (edits) => !edits[key]);
    return createElement("p", { className: "question", tabIndex: -1 }, `${message} `, choice);
  }

  /**
   * Return buttons of which at most one is pressed. Pressing it again undoes the choice.
   * @param {string} key
   * @param {Record<string, string>} labelsByValue
   * @param {(edits: Edits, openItems: ReviewItem[]) => boolean} isPending
   */
  #createChoice(key, labelsByValue, isPending) {
    const buttons = Object.entries(labelsByValue).map(([value, label], index) => {
      const button = createButton(label, () =>
        this.#edit(key, getEdits(this.student)[key] === value ? null : value),
      );
      this.#updaters.push((edits, openItems) => {
        button.ariaPressed = String(edits[key] === value);
        button.classList.toggle("pending", index === 0 && isPending(edits, openItems));
      });
      return button;
    });
    return createElement("span", { className: "choice" }, ...buttons);
  }

  /**
   * @param {string} key A part's name, or "adjustment"
   * @param {string} caption
   */
  #createNumberField(key, caption) {
    const part = this.record.parts[key];
    const input = createElement("input", { name: key, autocomplete: "off", className: "number" });
    input.onfocus = () => input.select();
    input.oninput = () => this.#edit(key, input.value);
    const remark = createElement("span", { className: "muted" });
    const error = createElement("span", { className: "error" });
    this.#updaters.push((edits, openItems) => {
      const value = getFieldValue(this.student, edits, key);
      const isValid = isValidField(this.student, edits, key);
      const isEmpty = value.trim() === "";
      const request = openItems.find((item) => item.settled_by.includes(key));
      if (input.value !== value) input.value = value;
      input.ariaInvalid = String(!isValid && !isEmpty);
      input.classList.toggle("pending", !isValid || (isEmpty && request !== undefined));
      const allowedValues = part ? `from 0 to ${part.max_points}` : "such as -5";
      error.textContent = isValid || isEmpty ? "" : `Type a number ${allowedValues}`;
      const autoPoints = part ? getAutoPoints(part, edits) : "";
      const isOverridden = autoPoints && parseNumber(value) !== parseNumber(autoPoints);
      remark.textContent = isOverridden ? `Your mark replaces the grader's ${autoPoints}` : "";
      if (!part && request) remark.textContent = request.message;
    });
    const title = createElement("b", {}, part ? key : "Adjustment");
    return createElement("label", { className: "field" }, title, input, caption, remark, error);
  }

  /** @param {SourceLocation | null | undefined} location */
  #createCodeButton(location) {
    if (!location) return null;
    // A message names a file without its directory, which may be ambiguous.
    const { path } = this.submission.files[location.file];
    const label = path.includes("/") ? `Show code in ${path}` : "Show code";
    return createButton(label, () => this.viewer.showCode(location), "link");
  }

  /** @param {string} name */
  #createPartSection(name) {
    const part = this.record.parts[name];
    const details = this.submission.parts[name];
    const reason = [part.reason, details?.reviewRequest].filter(Boolean).join("; ");
    const reasonClass = details?.reviewRequest ? "question" : "";
    const inheritedMistakes = details?.inheritedMistakes ?? [];
    const remarks = [
      ...inheritedMistakes,
      ...part.advice.map((text) => `No marks lost: ${text}`),
      ...(details?.allowedVariants ?? []).map((text) => `Allowed: ${text}`),
    ];
    const remarksTitle = inheritedMistakes.length
      ? "It shows a mistake that is charged in an earlier part"
      : "Remarks";
    return createElement(
      "section",
      {},
      this.#createNumberField(name, `/ ${part.max_points}`),
      reason &&
        createElement(
          "p",
          { className: reasonClass },
          `${reason} `,
          this.#createCodeButton(details?.location),
        ),
      ...part.deductions.map((deduction, index) =>
        this.#createDeduction(name, deduction, details?.deductionLocations[index]),
      ),
      ...(details?.possiblyInheritedMistakes ?? []).map(({ message, deductedIn, location }) => {
        const text = `Not charged, as it seems to be the mistake in ${deductedIn}: ${message} `;
        return createElement("p", {}, text, this.#createCodeButton(location));
      }),
      remarks.length > 0 &&
        createDetails(remarksTitle, ...remarks.map((text) => createElement("p", {}, text))),
      ...(name in CLASS.manualParts ? createWrittenAnswer(name, this.submission, this.viewer) : []),
    );
  }

  /**
   * @param {string} partName
   * @param {Deduction} deduction
   * @param {SourceLocation | null | undefined} location
   */
  #createDeduction(partName, { key, message, points, needs_confirmation }, location) {
    const text = createElement("span", {}, `${message} (-${points}) `);
    this.#updaters.push((edits) => text.classList.toggle("withdrawn", edits[key] === "withdrawn"));
    const choice =
      needs_confirmation &&
      this.#createChoice(
        key,
        { confirmed: "Confirm", withdrawn: "Withdraw" },
        (edits, openItems) =>
          !edits[key] && openItems.some((item) => item.parts.includes(partName)),
      );
    const properties = { className: needs_confirmation ? "question" : "", tabIndex: -1 };
    return createElement("p", properties, text, choice, this.#createCodeButton(location));
  }

  #createComment() {
    const { element, textarea } = createCommentField(this.student, (text) =>
      this.#edit("comment", text),
    );
    this.#updaters.push(({ comment = "" }) => {
      if (textarea.value !== comment) textarea.value = comment;
    });
    return element;
  }

  #createTotal() {
    const output = createElement("output", { id: "total" });
    const maximum = Object.values(this.record.parts).reduce(
      (sum, part) => sum + part.max_points,
      0,
    );
    this.#updaters.push((edits) => {
      const total = getTotal(this.student, edits);
      const warning = (total ?? 0) > maximum ? ", and above the maximum" : "";
      output.textContent = `Total ${total ?? "?"} / ${maximum}: ${getStatus(this.student)}${warning}`;
    });
    return output;
  }
}
