; A module for tests in which only the profile matters.
