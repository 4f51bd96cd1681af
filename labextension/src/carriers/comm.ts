/** The carrier that goes through a widget's comm. A busy kernel still sends, but hears later. */

import { type Answer, type Carrier, Topics } from "./carrier";

/** The parts of anywidget's model that we use. */
export interface Model {
  get<T>(name: string): T;
  set(name: string, value: unknown): void;
  save_changes(): void;
  send(message: unknown): void;
  on<T>(event: string, callback: (message: T) => void): void;
  widget_manager: { get_model(id: string): Promise<Model> };
  comm_live?: boolean;
}

const SLOW_MS = 2000;
const carriers = new WeakMap<Model, Carrier>();

/** All views of one widget share a carrier, since they share its list of wanted queries. */
export function commCarrier(model: Model): Carrier {
  if (!carriers.has(model)) carriers.set(model, create(model));
  return carriers.get(model)!;
}

function create(model: Model): Carrier {
  const isLive = () => model.comm_live !== false;
  const answers: Topics<Answer> = new Topics(() => {
    deliver();
    if (!isLive()) return;
    model.set("_wanted", answers.keys);
    model.save_changes();
  });
  const deliver = () => {
    const latest = model.get<Record<string, Answer>>("_answers");
    for (const key in latest) answers.publish(key, latest[key]);
  };
  model.on("change:_answers", deliver);

  const calls = new Map<number, { sent: number; resolve: (answer: Answer) => void }>();
  model.on<{ call: number; answer: Answer }>("msg:custom", ({ call, answer }) => {
    calls.get(call)?.resolve(answer);
    calls.delete(call);
  });

  return {
    watch: (key, listener) => answers.listen(key, listener),
    watchLink(listener) {
      const tell = () => {
        const slow = [...calls.values()].some(({ sent }) => Date.now() - sent > SLOW_MS);
        listener(!isLive() ? "lost" : slow ? "slow" : "live");
      };
      tell();
      const timer = setInterval(tell, 500);
      return () => clearInterval(timer);
    },
    call: (op, args) =>
      new Promise((resolve) => {
        const call = Math.random(); // other tabs hear the answer too
        calls.set(call, { sent: Date.now(), resolve });
        model.send({ call, op, arguments: args });
      }),
  };
}
