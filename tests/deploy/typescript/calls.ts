// The README's calls and a page of shelves, with no field that the caller did not mean to give.
import createClient from "openapi-fetch";
import type { paths } from "./tastemap.js";

declare const process: { argv: string[] };
const { GET, POST } = createClient<paths>({ baseUrl: process.argv[2] });

await POST("/v1/ratings", { body: [{ user_id: "new-user", item_id: "horror-01", rating: 5 }] });
await POST("/v1/rules", { body: { name: "Sale", action: "pin", item_ids: ["comedy-01"] } });
const lists = await Promise.all([
  GET("/v1/users/{user_id}/recommendations", {
    params: { path: { user_id: "new-user" }, query: { explain: true } },
  }),
  GET("/v1/items/{item_id}/similar", {
    params: { path: { item_id: "horror-01" }, query: { genre: ["Comedy"], limit: 5 } },
  }),
  GET("/v1/together", { params: { query: { item_id: ["horror-01"] } } }),
  POST("/v1/recommendations", { body: { ratings: [{ item_id: "horror-01" }] } }),
]);
const page = await POST("/v1/shelves", { body: { shelves: [{ kind: "newest" }] } });
const answers = [...lists.map(({ data }) => data), page.data?.shelves[0]];
console.log(JSON.stringify(answers.map((list) => list?.items.map((item) => item.item_id))));
