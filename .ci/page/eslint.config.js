import js from "@eslint/js";

// A page that opens from disk cannot load modules, so its scripts share their names.
// tsc checks that each name is defined in one of them.
export default [
  js.configs.recommended,
  { languageOptions: { sourceType: "script" }, rules: { "no-undef": "off", eqeqeq: "error" } },
];
