/** Each widget's own code. It is tiny: the components come once, in a model that all share. */

import type { Model } from "../carriers/comm";

type Components = typeof import("./components");
const page = globalThis as { jupyterAgentsBundles?: Map<string, Promise<Components>> };

function load(source: string): Promise<Components> {
  const loaded = (page.jupyterAgentsBundles ??= new Map());
  if (!loaded.has(source)) {
    const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
    loaded.set(source, import(url));
  }
  return loaded.get(source)!;
}

export default {
  async render({ model, el }: { model: Model; el: HTMLElement }) {
    const id = model.get<string>("_bundle").replace("IPY_MODEL_", "");
    const bundle = await model.widget_manager.get_model(id);
    return (await load(bundle.get("source"))).render(model, el);
  },
};
