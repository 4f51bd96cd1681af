import { Button } from "../parts/buttons";

export function Welcome({ onNew }: { onNew?: () => void }) {
  return (
    <div class="ja-welcome">
      <b>No agents yet</b>
      <p class="ja-muted">
        Start one from a notebook cell. It shows here, whichever kernel runs it.
      </p>
      <pre class="ja-code">{"%load_ext jupyter_agents"}</pre>
      <pre class="ja-code">{"%%agents spawn\nFix the failing test."}</pre>
      {onNew && (
        <Button look="primary" onClick={onNew}>
          Start an agent
        </Button>
      )}
    </div>
  );
}
