"""An HTTP client whose shortcuts insist on success."""

import httpx


class Client(httpx.Client):
    def send_json(self, path, document, method="POST"):
        response = self.request(method, path, json=document)
        assert response.is_success, response.text
        return response.json()

    def read(self, path, **parameters):
        response = self.get(path, params=parameters or None)
        assert response.status_code == 200, response.text
        return response.json()

    def ids(self, path, **parameters):
        return [item["item_id"] for item in self.read(path, **parameters)["items"]]

    def rate(self, user_id, ratings):
        """`ratings` maps item ids to values; None is "watched"."""
        rows = [{"user_id": user_id, "item_id": id_, "rating": v} for id_, v in ratings.items()]
        return self.send_json("/v1/ratings", rows)

    def act(self, user_id, type_, *item_ids, **more):
        """One interaction with each item. With no `user_id`, `more` names a visitor or an order."""
        rows = [{"user_id": user_id, "item_id": id_, "type": type_, **more} for id_ in item_ids]
        return self.send_json("/v1/interactions", rows)
