// One set of components, bundled twice: for anywidget, and as the input of JupyterLab's builder.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const common = { bundle: true, format: "esm", target: "es2022", loader: { ".css": "text" } };
await build({
  ...common,
  entryPoints: ["src/widget/components.ts", "src/widget/loader.ts"],
  outdir: "../jupyter_agents/views/built",
  minify: true,
});
await build({
  ...common,
  entryPoints: ["src/lab/index.ts"],
  outdir: "lib",
  external: ["@jupyterlab/*", "@lumino/*"],
});

const licences = ["diff", "dompurify", "highlight.js", "marked", "preact"].map((name) => {
  const file = readdirSync(`node_modules/${name}`).find((file) => file.startsWith("LICENSE"));
  return `${name}\n\n${readFileSync(`node_modules/${name}/${file}`, "utf8")}`;
});
writeFileSync("../jupyter_agents/views/built/LICENSES.txt", licences.join("\n\n"));
