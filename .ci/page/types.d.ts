// The data that grading/review/page.py writes for the review page.

type Child = Node | string | false | null | undefined;

/** Manual edits, by a part's name, a column's name, or the key of a deduction or review item */
type Edits = Record<string, string>;

// As in grading/gradesheet/record.py

interface Deduction {
  key: string;
  message: string;
  points: number;
  needs_confirmation: boolean;
}

interface PartRecord {
  max_points: number;
  auto_points: number | null;
  reason: string;
  deductions: Deduction[];
  advice: string[];
}

interface ReviewItem {
  key: string;
  message: string;
  category: string;
  parts: string[];
  settled_by: string[];
}

interface GradingRecord {
  submission: string;
  parts: Record<string, PartRecord>;
  total: number | null;
  review_items: ReviewItem[];
  is_copy: boolean;
  revision: number;
  decisions: Edits;
}

// class.js

interface Student {
  name: string;
  dataId: string;
  storageId: string;
  uploadId: string;
  cells: Record<string, string>;
  carriedEdits: Edits;
  losses: [string, number][];
  record?: GradingRecord;
}

interface ReferenceRun {
  command: string;
  dataset: string;
  remark: string;
  results: [string, string][];
}

declare const CLASS: {
  title: string;
  createdAt: number;
  size: number;
  columns: string[];
  students: Student[];
  referenceRuns: ReferenceRun[];
  manualParts: Record<string, { functionName: string; guide: string[]; referenceAnswer: string }>;
};

// students/*.js

interface SubmittedFile {
  path: string;
  kind: string;
  text: string;
  blocks: { text?: string; image?: string }[];
  link: string;
  remark: string;
  mayBeReport: boolean;
}

interface SourceLocation {
  file: number;
  first: number;
  last: number;
}

interface Excerpt {
  location: SourceLocation;
  text: string;
}

interface PartDetails {
  location: SourceLocation | null;
  deductionLocations: (SourceLocation | null)[];
  inheritedMistakes: string[];
  possiblyInheritedMistakes: {
    message: string;
    deductedIn: string;
    location: SourceLocation | null;
  }[];
  reviewRequest: string;
  allowedVariants: string[];
  answerSource: string;
  excerpts: Excerpt[];
}

interface Submission {
  files: SubmittedFile[];
  unchangedPaths: string[];
  changes: { title: string; diff: string }[];
  parts: Record<string, PartDetails>;
  answerOutputs: Record<string, { stdout: string; remark: string }>;
  notes: string[];
}

interface ScriptRun {
  results: [string, boolean][];
  error: string;
  isUnseeded: boolean;
}

// The page's own state

interface StoredEdit {
  key: string;
  value: string | null;
  uploadId: string;
  baseline: string;
  /** `CLASS.createdAt` of the page on which it was made */
  pageCreatedAt: number;
  firstSavedAt: number | null;
  /** `CLASS.createdAt` of each page that has saved it to a CSV */
  savedByPages: number[];
}

interface Conflict {
  key: string;
  message: string;
  pageValue: string | null;
  storedValue: string | null;
}

interface FileViewer {
  fileList: HTMLElement;
  panes: HTMLElement[];
  showCode: (location: SourceLocation) => void;
  showFile: (file: SubmittedFile) => void;
  showNumbers: () => void;
  focusReport: () => void;
  leaveReport: () => void;
}
