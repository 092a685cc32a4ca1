"""Authentication of API requests by token."""

from rest_framework.authentication import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from accounts.models import Researcher, Token
from accounts.services.tokens import authenticate_token


class BearerAuthentication(TokenAuthentication):
    """Authenticate `Authorization: Bearer SECRET`, and set the researcher's `acting_token`."""

    keyword = "Bearer"

    def authenticate_credentials(self, key: str) -> tuple[Researcher, Token]:
        token = authenticate_token(key)
        if not token:
            raise AuthenticationFailed("This token is unknown, has expired or was revoked.")
        token.researcher.acting_token = token
        return token.researcher, token
