/** The components as anywidget shows them. */

import { commCarrier, type Model } from "../carriers/comm";
import { routes } from "../carriers/routes";
import { mountSubject } from "../mount";
import type { Subject } from "../types";

export async function render(model: Model, element: HTMLElement): Promise<() => void> {
  const subject = model.get<Subject>("_subject");
  // anywidget's stand-in for the model hides whether its kernel is still there.
  const whole = await model.widget_manager.get_model(model.get("_own_id"));
  const carrier = (await routes.serves(subject.project))
    ? routes.carrier(subject.project)
    : commCarrier(whole);
  element.dataset.jaLive = subject.output;
  return mountSubject(element, subject, { carrier });
}
