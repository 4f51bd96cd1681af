import hljs from "highlight.js/lib/core";
import bash from "highlight.js/lib/languages/bash";
import c from "highlight.js/lib/languages/c";
import ini from "highlight.js/lib/languages/ini";
import json from "highlight.js/lib/languages/json";
import markdown from "highlight.js/lib/languages/markdown";
import python from "highlight.js/lib/languages/python";
import r from "highlight.js/lib/languages/r";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import yaml from "highlight.js/lib/languages/yaml";

const LANGUAGES = { bash, c, ini, json, markdown, python, r, rust, sql, typescript, yaml };
for (const [name, language] of Object.entries(LANGUAGES)) hljs.registerLanguage(name, language);
hljs.registerAliases(["js", "jsx", "mjs", "javascript"], { languageName: "typescript" });
hljs.registerAliases(["cpp", "cc", "hpp", "cu"], { languageName: "c" });

// Minified code and data would stall the page.
const LONGEST_LINE = 2000;

export interface Token {
  text: string;
  style: string;
}

/** Each line as tokens. `language` is a name, or a file's extension. */
export function highlight(lines: string[], language: string): Token[][] {
  // An HTML parser would change carriage returns and NULs.
  const unfit = (line: string) => line.length > LONGEST_LINE || /[\r\0]/.test(line);
  if (!hljs.getLanguage(language) || lines.some(unfit)) {
    return lines.map((text) => [{ text, style: "" }]);
  }
  const template = document.createElement("template");
  template.innerHTML = hljs.highlight(lines.join("\n"), { language }).value;
  const result: Token[][] = [[]];
  const walker = document.createTreeWalker(template.content, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const style = walker.currentNode.parentElement?.className ?? "";
    walker.currentNode.textContent!.split("\n").forEach((text, index) => {
      if (index) result.push([]);
      result.at(-1)!.push({ text, style });
    });
  }
  return result;
}
