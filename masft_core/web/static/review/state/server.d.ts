// What the server sends and takes. Written by scripts/write_server_types.py: change the Python types.

declare namespace Server {
  interface Answers {
    "changes": ChangeResults;
    "review": ReviewView;
    "review/queue": QueuePosition;
    "review/turns": Window;
    "review/outline": Array<Node>;
    "review/styles": Record<string, Style>;
    "review/diff": TurnDiff;
    "review/find": FoundHits;
    "review/reference": Reference;
    "review/siblings": Siblings;
    "review/align": Alignment;
    "review/words": Array<[Array<[number, number]>, Array<[number, number]>]>;
    "review/leftovers": Leftovers;
    "review/errors": Array<ShownError>;
    "review/share": SharedFile;
  }
  type Change = PutLabel | DeleteLabel | SetAttributions | SetReview | SetUnsure | SetStatus | Cover | AddOpenCode | Decide | FlagMode | Withdraw;
  interface ChangeResults {
    results: Array<ChangeResult>;
  }
  interface ReviewView {
    cut: string;
    source: "human" | "adjudicated" | "model" | "detector";
    round: string;
    codebook: ShownCodebook;
    review: ShownReview | null;
    decisions: Record<string, Decision>;
    machines: Array<ShownReview>;
    others: Array<ShownReview> | null;
    may_compare: boolean;
    may_adjudicate: boolean;
    stale: boolean;
    rests_on: string | null;
    trace?: ShownTrace;
    turn?: number;
    window?: Window;
    notice?: string;
  }
  interface QueuePosition {
    title: string;
    previous: Stop | null;
    next: Stop | null;
    position: number;
    total: number;
    all_done: boolean;
    origin: string | null;
  }
  interface Window {
    start: number;
    turns: Array<ShownTurn>;
    styles: Record<string, Style>;
  }
  interface Node {
    kind: "attempt" | "phase" | "agent" | "sub_agent" | "abandoned" | "turn" | "call" | "loop";
    name: string;
    first: number;
    last: number;
    gist: string;
    times: number;
    answered: boolean;
    tokens: number | null;
    seconds: number | null;
    children: Array<Node>;
  }
  interface Style {
    blocks: Array<[number, number, "prose" | "title" | "bulleted" | "quote" | "cell" | "faint" | "code" | "error" | "added" | "removed" | "data", number, number]>;
    marks: Array<[number, number, "dim" | "strong" | "emphasis" | "literal" | "link" | "bullet" | "keyword" | "string" | "number" | "comment" | "name" | "key" | "added" | "removed" | "error" | "space" | "break"]>;
  }
  interface TurnDiff {
    pieces: Array<["same" | "removed" | "added" | "skipped", string]>;
  }
  interface FoundHits {
    hits: Array<[number, number, number]>;
  }
  interface Reference {
    actions: Array<Action> | null;
    counterparts: Array<Counterpart>;
    ending: [number, string] | null;
    texts: Record<string, string>;
  }
  interface Siblings {
    runs: Array<Sibling>;
    total: number;
    contrast: string | null;
  }
  interface Alignment {
    trace: ShownTrace;
    pairs: Array<[number, number, boolean]>;
    lone_calls: [Array<number>, Array<number>];
  }
  interface Leftovers {
    leftovers: Record<string, string>;
  }
  interface ShownError {
    text: string;
    count: number;
    tools: Array<string>;
    agents: Array<string>;
    sub_agents: number;
    turns: Array<number>;
  }
  interface SharedFile {
    name: string;
    html: string;
    masking: string;
  }
  interface PutLabel {
    op_id: string;
    trace_id: string;
    source?: "human" | "adjudicated";
    round?: string | null;
    cut?: string;
    action: "put_label";
    label: Tag;
  }
  interface DeleteLabel {
    op_id: string;
    trace_id: string;
    source?: "human" | "adjudicated";
    round?: string | null;
    cut?: string;
    action: "delete_label";
    label_id: string;
  }
  interface SetAttributions {
    op_id: string;
    trace_id: string;
    source?: "human" | "adjudicated";
    round?: string | null;
    cut?: string;
    action: "set_attributions";
    attributions: Array<Cause>;
  }
  interface SetReview {
    op_id: string;
    trace_id: string;
    source?: "human" | "adjudicated";
    round?: string | null;
    cut?: string;
    action: "set_review";
    outcome?: "success" | "failure" | "unknown" | "" | null;
    memo?: string | null;
    details?: Record<string, string>;
  }
  interface SetUnsure {
    op_id: string;
    trace_id: string;
    source?: "human" | "adjudicated";
    round?: string | null;
    cut?: string;
    action: "set_unsure";
    mode_id: string;
    unsure: boolean;
  }
  interface SetStatus {
    op_id: string;
    trace_id: string;
    source?: "human" | "adjudicated";
    round?: string | null;
    cut?: string;
    action: "set_status";
    status: "in_progress" | "finished" | "skipped";
    modes?: Array<string> | null;
    rests_on?: string | null;
  }
  interface Cover {
    op_id: string;
    trace_id: string;
    source?: "human" | "adjudicated";
    round?: string | null;
    cut?: string;
    action: "cover";
    mode_id: string;
  }
  interface AddOpenCode {
    op_id: string;
    trace_id: string;
    source?: "human" | "adjudicated";
    round?: string | null;
    cut?: string;
    action: "add_open_code";
    name: string;
  }
  interface Decide {
    op_id: string;
    trace_id: string;
    source?: "human" | "adjudicated";
    round?: string | null;
    cut?: string;
    action: "decide";
    suggestion_id: string;
    decision?: "accepted" | "rejected" | "";
    reason?: string;
  }
  interface FlagMode {
    op_id: string;
    trace_id: string;
    source?: "human" | "adjudicated";
    round?: string | null;
    cut?: string;
    action: "flag_mode";
    mode_id: string;
    note?: string;
  }
  interface Withdraw {
    op_id: string;
    trace_id: string;
    source?: "human" | "adjudicated";
    round?: string | null;
    cut?: string;
    action: "withdraw";
  }
  interface SharedRun {
    trace: ShownTrace;
    window: Window;
    outline: Array<Node>;
    diffs: Record<string, Array<["same" | "removed" | "added" | "skipped", string]>>;
    errors: Array<ShownError>;
    reference: Reference;
    codebook: ShownCodebook;
    reviews: Array<ShownReview>;
    masking: string;
  }
  interface ChangeResult {
    op_id: unknown;
    ok: boolean;
    error?: string;
  }
  interface ShownCodebook {
    categories: Array<ShownCategory>;
    entries: Array<ShownMode>;
  }
  interface ShownReview {
    review_id: string;
    annotator: string;
    name: string;
    source: "human" | "adjudicated" | "model" | "detector";
    status: "in_progress" | "finished" | "skipped";
    modes_covered: Array<string>;
    only_answers: boolean;
    unsure: Array<string>;
    outcome: "success" | "failure" | "unknown" | null;
    memo: string;
    credit: string;
    labels: Array<Label>;
    attributions: Array<Attribution>;
  }
  interface Decision {
    decision: string;
    reason: string;
  }
  interface ShownTrace {
    trace_id: string;
    name: string;
    system: string;
    outcome: "success" | "failure" | "unknown";
    task: string;
    meta: Record<string, string>;
    n_turns: number;
    agents: Array<string>;
    failed_calls: number;
    has_reference: boolean;
    has_checklist: boolean;
    why_hidden: string;
    has_leftovers: boolean;
  }
  interface Stop {
    trace_id: string;
    turn: number | null;
    start: number | null;
    end: number | null;
    label: string | null;
    round: string | null;
  }
  interface ShownTurn {
    speaker: string;
    recipient: string | null;
    kind: "message" | "thought" | "tool_call" | "tool_result" | "system" | "log";
    time: string | null;
    text: string | number;
    folded?: string;
    seen?: Array<Seen>;
    repeat?: [number, number];
    failed?: boolean;
    result?: number;
    answers?: [number, string];
  }
  interface Action {
    status: "matched" | "different" | "missing" | "unexpected";
    tool: string;
    arguments: string;
    reads: boolean;
    turn: number | null;
    failed: boolean;
    differences: Array<ArgumentDifference>;
  }
  interface Counterpart {
    title: string;
    expected: string;
    actual_title: string;
    actual: string | null;
    turn: number | null;
  }
  interface Sibling {
    trace_id: string;
    name: string;
    label: string;
    outcome: "success" | "failure" | "unknown";
  }
  interface Tag {
    label_id: string;
    mode_id: string;
    span?: SpanFields | null;
    quote?: string | null;
    agent?: string | null;
    note?: string;
    origin?: string;
  }
  interface Cause {
    agent?: string | null;
    turn?: number | null;
    reason?: string;
    rank?: number;
  }
  interface ShownCategory {
    code: string;
    name: string;
  }
  interface ShownMode {
    id: string;
    code: string;
    name: string;
    category: string;
    definition: string;
    distinguish: string;
    example: string;
    counter_example: string;
    in_use: boolean;
    merged_into: string;
    key: string | null;
  }
  interface Label {
    label_id: string;
    mode_id: string;
    span: Span | null;
    agent: string | null;
    quote: string | null;
    note: string;
    origin: string;
    related_turns: Array<number>;
    score: number | null;
    support: "" | "exact" | "fuzzy" | "unsupported";
    updated_at: string;
  }
  interface Attribution {
    agent: string | null;
    turn: number | null;
    reason: string;
    rank: number;
    score: number | null;
  }
  interface Seen {
    start: number;
    end: number;
    lines: number;
    sources: Array<[number, number]>;
  }
  interface ArgumentDifference {
    name: string;
    expected: Value | null;
    actual: Value | null;
  }
  interface SpanFields {
    start_turn: number;
    start_offset: number;
    end_turn: number;
    end_offset: number;
  }
  interface Span {
    start_turn: number;
    start_offset: number;
    end_turn: number;
    end_offset: number;
  }
  interface Value {
    text: string;
    differs: Array<[number, number]>;
  }
}
