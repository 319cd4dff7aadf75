import sys

from offby_grader.errors import UserError


def main():
    from offby_grader.authoring.build import build
    from offby_grader.course import find_course

    try:
        c = find_course()
        with c.locked():
            print(build(c, sys.argv[2:] or c.settings.lessons))
    except UserError as e:
        sys.exit(str(e))
