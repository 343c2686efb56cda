// Drives a site with the JavaScript SDK, as configured by its own variables, and prints what it saw.
import { createRequire } from "node:module";

const sdk = createRequire(`${process.env.TEST_NODE_MODULES}/`)("@typesafe-ai/sdk");
const { questions, long, narrowKey } = JSON.parse(process.argv[2]);
const asked = {
  team: sdk.choice(questions.team.instructions, questions.team.criteria),
  urgent: sdk.noul(questions.urgent.instructions),
  harm: sdk.score(questions.harm.instructions, questions.harm.criteria),
};

const encodings = [];
const client = new sdk.TypeSafeClient({
  fetch: (url, request) => {
    encodings.push(new Headers(request.headers).get("content-encoding"));
    return fetch(url, request);
  },
});

async function answered(state) {
  const { data, response, requestId } = await client
    .systemOne({ state, questions: asked })
    .withResponse();
  const sources = response.headers.get("jevsite-source");
  return { state, answers: data.answers, sources, requestId };
}

async function failure(config, request, options) {
  const quiet = new sdk.TypeSafeClient({ retry: { maxRetries: 0 }, ...config });
  const call = quiet.systemOne({ state: "Wie spät ist es?", questions: asked, ...request }, options);
  return call.then(
    () => "no error",
    (error) => (error.requestId ? error.constructor.name : String(error)),
  );
}

const phrases = ["I was charged twice for order", "The app crashes on screen"];
const replies = [await answered(long)];
while (replies.at(-1).sources !== "student,student,student") {
  replies.push(await answered(`${phrases[replies.length % 2]} ${replies.length}`));
}
const undeclared = { questions: { new: sdk.noul("Is it new?") } };

console.log(
  JSON.stringify({
    replies,
    encodings,
    models: await client.models.list(),
    errors: [
      await failure({}, { model: "unknown" }),
      await failure({ apiKey: "wrong" }),
      await failure({ apiKey: narrowKey }),
      await failure({ baseURL: `${client.baseURL}/v1` }),
      await failure({}, { state: 7 }),
      await failure({ apiKey: narrowKey }),
      await failure({}, undeclared, { headers: { "Jevsite-Wait": "0" } }),
    ],
  }),
);
