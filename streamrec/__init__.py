"""streamrec"""
